"""Writing rows as parquet shards, a bounded number of bytes at a time."""

import uuid
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import is_dataclass
from itertools import groupby
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import pyarrow as pa
import pyarrow.parquet as pq
from datasets import Features, Image, List, Value
from pydantic_core import to_jsonable_python

from onesense.core.errors import OnesenseError
from onesense.datasets import layout
from onesense.datasets.schema import ImageRow

# The Hub's viewer reads whole row groups, and so does streaming.
GROUP_IMAGES = 100
GROUP_ROWS = 1000
GROUP_BYTES = 16 * 2**20
SHARD_BYTES = 480 * 2**20
# An open file keeps each group's statistics in memory.
SHARD_GROUPS = 50
_DRAFTS = "data/.draft-*.tmp"
_VALUES = {str: "string", int: "int64", float: "float64", bool: "bool", bytes: "binary"}
# A row, and the PNG for its `image` column if it has one.
Entry = tuple[object, bytes | None]


class Shards:
    """The shards of one build. New ones lie beside the old until the new card is in place.

    A shard is named by its content, so none is overwritten, and `load_dataset`, whose cache goes
    by the card, never serves stale rows.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.paths: dict[str, list[str]] = {}
        self._added: list[Path] = []

    def write(self, name: str, kind: type, rows: Iterable[object]) -> None:
        self._write(name, _feature(kind), ((row, None) for row in rows))

    def write_images(self, name: str, entries: Iterable[Entry]) -> None:
        self._write(name, {"image": Image()} | _feature(ImageRow), entries)

    def undo(self) -> None:
        _remove(self._added)

    def remove_stale(self) -> None:
        """Shards and drafts of earlier builds, and no file that someone else put here."""
        current = {path for paths in self.paths.values() for path in paths}
        found = {p.relative_to(self.folder).as_posix() for p in self.folder.glob("data/*/*")}
        stale = [self.folder / p for p in found - current if layout.is_intact(self.folder, p)]
        _remove([*stale, *self.folder.glob(_DRAFTS)])

    def _write(self, name: str, features: dict[str, Any], entries: Iterable[Entry]) -> None:
        # It carries the features as metadata, from which `load_dataset` restores them.
        schema = Features(features).arrow_schema
        # Statistics let readers skip groups. For images they would only copy two of them.
        plain = [f.name for f in schema if not pa.types.is_nested(f.type) and f.type != pa.binary()]
        most = GROUP_IMAGES if {"image", "jpg_0"} & features.keys() else GROUP_ROWS
        draft = self._own(_DRAFTS.replace("*", uuid.uuid4().hex))
        self._added.append(draft)
        for number, groups in groupby(_row_groups(entries, most), lambda group: group[0]):
            writer = pq.ParquetWriter(draft, schema, write_statistics=plain, write_page_index=True)
            with writer:
                for _, rows in groups:
                    writer.write_table(pa.Table.from_pylist(rows, schema))
            path = f"data/{name}/part-{number:05}-{layout.content_hash(draft)}.parquet"
            self.paths.setdefault(name, []).append(path)
            if not layout.is_intact(self.folder, path):
                self._added.append(draft.replace(self._own(path)))
        draft.unlink(missing_ok=True)

    def _own(self, relative: str) -> Path:
        path = self.folder.resolve() / relative
        if path.parent.resolve() != path.parent:
            raise OnesenseError(f"{path.parent} is a link. A dataset is written in its own folder.")
        path.parent.mkdir(parents=True, exist_ok=True)
        return path


def _row_groups(entries: Iterable[Entry], most_rows: int) -> Iterator[tuple[int, list[object]]]:
    """Each with the number of its shard. One list is refilled, so one group is ever in memory."""
    rows: list[object] = []
    shard = shard_groups = shard_bytes = group_bytes = 0
    for row, image in entries:
        files = {name: cell for name, cell in vars(row).items() if isinstance(cell, bytes)}
        size = sum(map(len, [image or b"", *files.values()]))
        if rows and (len(rows) == most_rows or group_bytes + size > GROUP_BYTES):
            yield shard, rows
            rows.clear()
            shard_groups, shard_bytes, group_bytes = shard_groups + 1, shard_bytes + group_bytes, 0
            if shard_groups == SHARD_GROUPS or shard_bytes >= SHARD_BYTES:
                shard, shard_groups, shard_bytes = shard + 1, 0, 0
        embedded = {"bytes": image, "path": None} if image else None
        rows.append(to_jsonable_python(row, exclude=set(files)) | files | {"image": embedded})
        group_bytes += size
    if rows:
        yield shard, rows


def _feature(kind: Any) -> Any:
    """The typed feature of `datasets` for an annotation."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):  # Every column may be null.
        return _feature(next(choice for choice in arguments if choice is not NoneType))
    if origin is tuple:
        return List(_feature(arguments[0]))
    if is_dataclass(kind):
        return {name: _feature(part) for name, part in get_type_hints(kind).items()}
    return Value(_VALUES[str if origin is Literal else kind])


def _remove(files: Iterable[Path]) -> None:
    for file in files:
        file.unlink(missing_ok=True)
        with suppress(OSError):
            file.parent.rmdir()
