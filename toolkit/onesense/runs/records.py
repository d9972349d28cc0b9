"""Append-only JSON Lines logs. Each writer has its own file, so none needs a lock."""

import logging
import time
import uuid
from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack, contextmanager
from copy import copy
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO, Generic, NamedTuple, Self, TypeVar

from pydantic import TypeAdapter, ValidationError

from onesense.core.nouns import ImageRecord, Prompt, Verdict

logger = logging.getLogger(__name__)
Record = TypeVar("Record", bound=Prompt | ImageRecord | Verdict)


class DamagedLine(NamedTuple):
    path: Path
    number: int
    offset: int
    content: bytes


class RecordLog(Generic[Record]):
    def __init__(
        self, folder: Path, record_type: type[Record], key: Callable[[Record], Hashable]
    ) -> None:
        self._folder, self._key = folder, key
        self._adapter = TypeAdapter(record_type)
        self._only: list[Record] | None = None

    def read(self) -> dict[Any, Record]:
        """The newest record for each key, except that a failure never replaces a success."""
        records: dict[Any, Record] = {}
        for record in self:
            key = self._key(record)
            if not record.error or key not in records or records[key].error:
                records[key] = record
        return records

    def __iter__(self) -> Iterator[Record]:
        """Every record, oldest first and superseded ones too, one at a time."""
        for record in self._parsed() if self._only is None else self._only:
            if isinstance(record, DamagedLine):
                logger.warning("%s, line %d is damaged and counts as undone.", *record[:2])
            else:
                yield record

    def narrowed_to(self, records: list[Record]) -> Self:
        """This log as if it held only `records`, for working through a large run in parts."""
        part = copy(self)
        part._only = records
        return part

    def damaged_lines(self) -> list[DamagedLine]:
        return [line for line in self._parsed() if isinstance(line, DamagedLine)]

    def _parsed(self) -> Iterator[Record | DamagedLine]:
        for path in sorted(self._folder.glob("*.jsonl")):
            with path.open("rb") as file:
                for number, line in enumerate(file, 1):
                    try:
                        yield self._adapter.validate_json(line)
                    except ValidationError:
                        # A last line without an end was torn by a kill, or is being written.
                        if line.endswith(b"\n") and line.strip():
                            yield DamagedLine(path, number, file.tell() - len(line), line)

    @contextmanager
    def appending(self) -> Iterator[Callable[[Record], None]]:
        """The file is made for its first record."""
        path = self._folder / f"{time.time_ns()}-{uuid.uuid4().hex[:8]}.jsonl"
        with ExitStack() as stack:

            @cache
            def file() -> BinaryIO:
                self._folder.mkdir(parents=True, exist_ok=True)
                return stack.enter_context(path.open("xb"))

            def append(record: Record) -> None:
                file().write(self._adapter.dump_json(record, exclude_defaults=True) + b"\n")
                file().flush()

            yield append


class ImageLog(RecordLog[ImageRecord]):
    """Marks an image that differs from the one it replaces, so that old labels let go of it."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder, ImageRecord, lambda image: image.id)

    @contextmanager
    def appending(self) -> Iterator[Callable[[ImageRecord], None]]:
        @cache
        def first_checksums() -> dict[str, str | None]:
            return {i.id: i.first_checksum or i.checksum for i in self if i.checksum}

        def append_marked(image: ImageRecord) -> None:
            first = first_checksums().get(image.id) if image.checksum else None
            append(replace(image, first_checksum=None if first == image.checksum else first))

        with super().appending() as append:
            yield append_marked
