"""Where things lie in a dataset's folder: a card that lists shards named by their content."""

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml
from huggingface_hub.repocard import REGEX_YAML_BLOCK

from onesense.core.errors import OnesenseError
from onesense.datasets.schema import DATASET_FORMAT

CARD = "README.md"
FORMAT_KEY = "onesense_format"
SHARD_PATH = re.compile(r"data/(?:[\w-]+/)*[\w-]+-(?P<hash>[0-9a-f]{16})\.parquet")
_CARD_BYTES = 16 * 2**20


def content_hash(file: Path) -> str:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()[:16]


def is_plain_file(folder: Path, relative: str) -> bool:
    """Whether this is a regular file that no link leads to."""
    file = folder.resolve() / relative
    return file.is_file() and file.resolve() == file


def is_intact(folder: Path, relative: str) -> bool:
    """Whether a shard holds what its name says, which also shows that onesense wrote it."""
    named = SHARD_PATH.fullmatch(relative)
    if not (named and is_plain_file(folder, relative)):
        return False
    return content_hash(folder / relative) == named["hash"]


def front_matter(folder: Path) -> dict[str, Any] | None:
    """The metadata of the folder's card, or None unless onesense wrote it."""
    card = folder / CARD
    if not card.is_file() or card.stat().st_size > _CARD_BYTES:
        return None
    block = REGEX_YAML_BLOCK.search(card.read_text(encoding="utf-8-sig", errors="replace"))
    if not block or FORMAT_KEY not in block[2]:
        return None
    try:
        metadata = yaml.safe_load(block[2])
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise OnesenseError(f"{card} is damaged: its front matter is not YAML.") from error
    if not (isinstance(metadata, dict) and isinstance(metadata.get(FORMAT_KEY), int)):
        return None
    if metadata[FORMAT_KEY] > DATASET_FORMAT:
        found = metadata[FORMAT_KEY]
        raise OnesenseError(f"{folder} has dataset format {found}. Upgrade onesense.")
    return metadata


def is_dataset(folder: Path) -> bool:
    return front_matter(folder) is not None


def listed_files(node: object) -> Iterator[str]:
    """The paths in a card's metadata or a part of it, in any shape that `data_files` may take."""
    if isinstance(node, dict):
        yield from listed_files([node.get(key) for key in ("configs", "data_files", "path")])
    elif isinstance(node, list):
        for child in node:
            yield from listed_files(child)
    elif node is not None:
        yield str(node)
