"""Writing rows as parquet shards, a bounded number of bytes at a time."""

import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic_core import to_jsonable_python

from onesense.core.errors import OnesenseError
from onesense.datasets import layout
from onesense.datasets.features import schema_of

# The Hub's viewer reads whole row groups, and so does streaming.
GROUP_IMAGES = 100
GROUP_ROWS = 1000
GROUP_BYTES = 16 * 2**20
SHARD_BYTES = 480 * 2**20
# An open file keeps each group's statistics in memory.
SHARD_GROUPS = 50
_DRAFTS = "data/.draft-*.tmp"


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
        with self.writing(name, kind) as table:
            for row in rows:
                table.add(row)

    @contextmanager
    def writing(self, name: str, kind: type, *, with_image: bool = False) -> Iterator["Table"]:
        draft = self._own(_DRAFTS.replace("*", uuid.uuid4().hex))
        table = Table(self, name, schema_of(kind, with_image=with_image), draft)
        try:
            yield table
            table.end_shard()
        finally:
            table.abandon()

    def keep(self, name: str, draft: Path) -> None:
        paths = self.paths.setdefault(name, [])
        paths.append(f"data/{name}/part-{len(paths):05}-{layout.content_hash(draft)}.parquet")
        if layout.is_intact(self.folder, paths[-1]):
            draft.unlink()
        else:
            self._added.append(draft.replace(self._own(paths[-1])))

    def undo(self) -> None:
        self._remove(self._added)

    def remove_stale(self) -> None:
        """Shards and drafts of earlier builds, and no file that someone else put here."""
        current = {path for paths in self.paths.values() for path in paths}
        found = {p.relative_to(self.folder).as_posix() for p in self.folder.glob("data/*/*")}
        stale = [self.folder / p for p in found - current if layout.is_intact(self.folder, p)]
        self._remove([*stale, *self.folder.glob(_DRAFTS)])

    def _remove(self, files: list[Path]) -> None:
        for file in files:
            file.unlink(missing_ok=True)
            with suppress(OSError):
                file.parent.rmdir()

    def _own(self, relative: str) -> Path:
        path = self.folder.resolve() / relative
        if path.parent.resolve() != path.parent:
            raise OnesenseError(f"{path.parent} is a link. A dataset is written in its own folder.")
        path.parent.mkdir(parents=True, exist_ok=True)
        return path


class Table:
    def __init__(self, shards: Shards, name: str, schema: pa.Schema, draft: Path) -> None:
        self._shards, self._name, self._schema, self._draft = shards, name, schema, draft
        self._most_rows = GROUP_IMAGES if {"image", "jpg_0"} & {*schema.names} else GROUP_ROWS
        self._writer: pq.ParquetWriter | None = None
        self._rows: list[dict[str, Any]] = []
        self._group_bytes = self._shard_bytes = self._groups = 0

    def add(self, row: object, image: bytes | None = None) -> None:
        files = {name: cell for name, cell in vars(row).items() if isinstance(cell, bytes)}
        size = sum(map(len, [image or b"", *files.values()]))
        if len(self._rows) == self._most_rows or self._group_bytes + size > GROUP_BYTES:
            self._end_group()
            if self._groups == SHARD_GROUPS or self._shard_bytes >= SHARD_BYTES:
                self.end_shard()
        embedded = {"bytes": image, "path": None} if image else None
        self._rows.append(to_jsonable_python(row, exclude=set(files)) | files | {"image": embedded})
        self._group_bytes += size

    def end_shard(self) -> None:
        self._end_group()
        if self._writer:
            self._writer.close()
            self._writer, self._shard_bytes, self._groups = None, 0, 0
            self._shards.keep(self._name, self._draft)

    def abandon(self) -> None:
        if self._writer:
            with suppress(OSError):
                self._writer.close()
        self._draft.unlink(missing_ok=True)

    def _end_group(self) -> None:
        if not self._rows:
            return
        self._writer = self._writer or self._open()
        self._writer.write_table(pa.Table.from_pylist(self._rows, self._schema))
        self._shard_bytes += self._group_bytes
        self._rows, self._group_bytes, self._groups = [], 0, self._groups + 1

    def _open(self) -> pq.ParquetWriter:
        # Statistics let readers skip groups. For images they would only copy two of them.
        plain = (field for field in self._schema if not pa.types.is_nested(field.type))
        filters = [field.name for field in plain if field.type != pa.binary()]
        return pq.ParquetWriter(
            self._draft, self._schema, write_statistics=filters, write_page_index=True
        )
