"""Reading a built dataset. It may come from anyone, so only checked rows and bytes leave here."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import TypeAdapter, ValidationError

from onesense.benchmarks import BENCHMARKS
from onesense.core import limits
from onesense.core.errors import OnesenseError
from onesense.datasets import layout, schema
from onesense.datasets.schema import CASES, IMAGES, METHODS, CaseRow, ImageRow, MethodRow

Row = TypeVar("Row", CaseRow, ImageRow, MethodRow)
_GROUP_BYTES = 2**29
_GROUP_ROWS = 10_000


@dataclass(frozen=True)
class Place:
    """Where a row lies."""

    shard: str
    group: int
    index: int

    def __str__(self) -> str:
        return f"{self.shard}#{self.group}.{self.index}"


class BuiltDataset:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        if (metadata := layout.front_matter(folder)) is None:
            raise OnesenseError(f"{folder} is not a dataset that onesense built.")
        try:
            listed = metadata["configs"]
            self._shards = {entry["config_name"]: [*layout.listed_files(entry)] for entry in listed}
        except (KeyError, TypeError, RecursionError):
            self._shards = {}
        if not (self._shards and all(self._shards.values())):
            raise self._damaged(layout.CARD, "it does not list its shards")
        self.has_images = IMAGES in self._shards
        # Neighbouring rows are usually read together.
        self._pictures = lru_cache(maxsize=2)(self._read_pictures)

    def verify(self) -> None:
        """Read every byte, and refuse a shard that is not what its name says."""
        for shard in dict.fromkeys(path for paths in self._shards.values() for path in paths):
            self._file(shard)
            if not layout.is_intact(self.folder, shard):
                raise self._damaged(shard, "its content does not match the hash in its name")

    @cached_property
    def cases(self) -> dict[tuple[str, str], CaseRow]:
        """By benchmark and id: the images' cases, or else those of the benchmarks."""
        names = [CASES] if CASES in self._shards else [n for n in self._shards if n in BENCHMARKS]
        cases = {}
        for row, place in (pair for name in names for pair in self._rows(name, CaseRow)):
            readings = {reading.id for reading in row.readings}
            if row.benchmark not in schema.RUN_BENCHMARKS:
                raise self._damaged(place, "its benchmark is unknown")
            if not (readings and readings >= set(row.meant)):
                raise self._damaged(place, "the case lacks readings")
            cases[row.benchmark, row.id] = row
        return cases

    @cached_property
    def judges(self) -> dict[str, MethodRow]:
        return {row.name: row for row, _ in self._rows(METHODS, MethodRow) if row.role == "judge"}

    @cached_property
    def thresholds(self) -> dict[str, float]:
        return {name: row.threshold for name, row in self.judges.items() if row.threshold}

    def image_rows(self, configuration: str = IMAGES) -> Iterator[tuple[ImageRow, Place]]:
        """No image is read. `picture` gives the one at a place."""
        for row, place in self._rows(configuration, ImageRow):
            case = self.cases.get((row.benchmark, row.case))
            if not case or row.intended not in (None, *(r.id for r in case.readings)):
                raise self._damaged(place, "its case or intended reading is not in the dataset")
            if not row.judges <= self.thresholds.keys():
                raise self._damaged(place, "one of its judges is not in the dataset")
            yield row, place

    def picture(self, place: Place) -> bytes:
        """Embedded bytes only: a path in someone else's dataset could name any file here."""
        stored = self._pictures(place.shard, place.group)[place.index].as_py()
        if not (isinstance(stored, dict) and isinstance(stored.get("bytes"), bytes)):
            raise self._damaged(place, "it has no embedded image")
        return stored["bytes"]

    def _read_pictures(self, shard: str, group: int) -> Any:
        with self._opened(shard) as file:
            return file.read_row_group(group, ["image"])["image"]

    def _rows(self, configuration: str, kind: type[Row]) -> Iterator[tuple[Row, Place]]:
        adapter, columns = TypeAdapter(kind), [column.name for column in fields(kind)]
        for shard in self._shards.get(configuration, ()):
            with self._opened(shard) as file:
                for group in range(file.num_row_groups):
                    size = file.metadata.row_group(group)
                    limits.check_limit(f"{shard}: a row group's rows", size.num_rows, _GROUP_ROWS)
                    limits.check_limit(
                        f"{shard}: a row group's bytes", size.total_byte_size, _GROUP_BYTES
                    )
                    for index, row in enumerate(file.read_row_group(group, columns).to_pylist()):
                        yield adapter.validate_python(row), Place(shard, group, index)

    @contextmanager
    def _opened(self, shard: str) -> Iterator[pq.ParquetFile]:
        try:
            with self._file(shard).open("rb") as source, pq.ParquetFile(source) as file:
                yield file
        except ValidationError as error:
            problem = error.errors()[0]
            column = ".".join(map(str, problem["loc"]))
            raise self._damaged(shard, f"column {column}: {problem['msg']}") from error
        except (pa.ArrowException, OSError, KeyError, UnicodeError) as error:
            raise self._damaged(shard, str(error)[:200]) from error

    def _file(self, shard: str) -> Path:
        if not layout.SHARD_PATH.fullmatch(shard):
            raise self._damaged(layout.CARD, f"{shard[:200]!r} is not a shard under data/")
        if not layout.is_plain_file(self.folder, shard):
            raise OnesenseError(
                f"{self.folder}: {shard} is missing, or is a link, which is never followed. Get a"
                " whole copy with `hf download ID --repo-type dataset --local-dir DIR`."
            )
        return self.folder / shard

    def _damaged(self, where: object, cause: str) -> OnesenseError:
        return OnesenseError(f"The dataset {self.folder} is damaged at {where}: {cause}.")
