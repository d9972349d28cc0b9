"""Listing images that were made elsewhere: a folder tree, or a table of files."""

import logging
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from onesense.benchmarks.prompt_rows import PromptRow
from onesense.core import limits
from onesense.core.errors import OnesenseError
from onesense.core.tables import read_table

logger = logging.getLogger(__name__)
_IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".webp", ".avif", ".bmp", ".gif", ".tif", ".tiff"}


@dataclass(frozen=True)
class SourceImage:
    root: Path
    file: str
    model: str
    seed: int | None
    row: PromptRow

    @property
    def path(self) -> Path:
        return self.root / self.file.replace("\\", "/")


def list_source(source: Path, default_model: str | None) -> list[SourceImage]:
    if not source.exists():
        raise OnesenseError(f"There is no folder or table at {source}.")
    if source.is_dir():
        images = _folder_images(source)
    else:
        images = _table_images(source, default_model or "imported")
    if not images:
        raise OnesenseError(
            f"No images in {source}. Give a folder laid out as <model>/<word>/<seed>.png, a"
            " table with the columns 'file' and 'prompt', or a dataset that onesense built."
        )
    return images


def _folder_images(root: Path) -> list[SourceImage]:
    images, misplaced = [], []
    for path in sorted(root.rglob("*")):
        relative = path.relative_to(root)
        hidden = any(part.startswith((".", "__MACOSX")) for part in relative.parts)
        if hidden or path.suffix.lower() not in _IMAGE_SUFFIXES or path.is_dir():
            continue
        if len(relative.parts) != 3:
            misplaced.append(relative)
            continue
        model, word, _ = relative.parts
        row = PromptRow(str(path), unicodedata.normalize("NFC", word))
        images.append(SourceImage(root, relative.as_posix(), model, _seed(path.stem), row))
    if images and misplaced:
        logger.warning(
            "Left out %d images that are not at <model>/<word>/<seed>.png, such as %s.",
            len(misplaced),
            misplaced[0],
        )
    return images


def _table_images(table: Path, default_model: str) -> list[SourceImage]:
    images = []
    for row in read_table(table, ["file", "prompt"]):
        limits.check_prompt(row["model"], row.place)
        seed = _seed(row["seed"])
        if row["seed"] and seed is None:
            raise row.error(f"the seed {row['seed']!r} is not a whole number from 0 to 2^63 - 1")
        file, model = row.required("file"), row["model"] or default_model
        images.append(SourceImage(table.parent, file, model, seed, PromptRow.of(row)))
    return images


def _seed(text: str) -> int | None:
    match = re.fullmatch(r"(\d{1,19})(\.0)?", text)  # Data frames write 3.0 beside empty cells.
    return int(match[1]) if match and int(match[1]) <= limits.LARGEST_SEED else None
