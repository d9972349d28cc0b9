"""What is to be published, and the rules by which it meets what a repository already holds."""

import hashlib
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from huggingface_hub import RepoFile
from huggingface_hub.utils.sha import git_hash

from onesense.core.errors import OnesenseError

Card = dict[str, Any]


@dataclass(frozen=True)
class Content:
    """A file on disk, or bytes made for the upload."""

    source: Path | bytes

    @property
    def size(self) -> int:
        return len(self.source) if isinstance(self.source, bytes) else self.source.stat().st_size

    def read(self) -> bytes:
        return self.source if isinstance(self.source, bytes) else self.source.read_bytes()

    @cached_property
    def sha256(self) -> str:
        if isinstance(self.source, bytes):
            return hashlib.sha256(self.source).hexdigest()
        with self.source.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def equals(self, remote: RepoFile) -> bool:
        if self.size != remote.size:
            return False
        if remote.lfs:
            return self.sha256 == remote.lfs.sha256
        algorithm: Literal["sha1", "sha256"] = "sha256" if len(remote.blob_id) == 64 else "sha1"
        return git_hash(self.read(), algorithm) == remote.blob_id


@dataclass(frozen=True, kw_only=True)
class Payload:
    kind: str
    files: dict[str, Content]
    # Whether a repository's card and files are an earlier publication's, which may be replaced.
    is_earlier: Callable[[Card, Collection[str]], bool]
    # Whether a file there is certainly ours, and so goes once the payload no longer has it.
    is_ours: Callable[[RepoFile], bool] = lambda file: False
    # Sent only to a repository that lacks them.
    defaults: dict[str, Content] = field(default_factory=dict)
    # Set for a Space.
    sdk: str | None = None


def file_within(folder: Path, name: str, boundary: Path | None = None) -> Content:
    """Refuses a link that leads out of `boundary`, which is the folder unless given."""
    path, boundary = folder / name, boundary or folder
    if not path.is_file():
        raise OnesenseError(f"{path} is missing, so nothing was published.")
    if not path.resolve().is_relative_to(boundary.resolve()):
        raise OnesenseError(f"{path} links to a file outside {boundary}. Put a copy there instead.")
    return Content(path.resolve())
