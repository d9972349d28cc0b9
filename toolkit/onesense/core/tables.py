"""Reading tables as people save them, and writing tables that spreadsheets keep as text."""

import csv
import io
import json
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from onesense.core import limits
from onesense.core.errors import OnesenseError

_SEPARATORS = ",\t;|"
_NO_SEPARATOR = "\x1f"
_LINES_ABOVE_HEADER = 50
_TABLE_SUFFIXES = {".csv", ".tsv", ".jsonl", ".json"}


@dataclass(frozen=True, slots=True)
class TableRow:
    """A row's trimmed cells by lower-case column name. An absent cell reads as empty."""

    place: str
    cells: Mapping[str, str]

    def __getitem__(self, column: str) -> str:
        cell = self.cells.get(column, "")
        if column == "file":  # A path has to match its file exactly.
            return cell
        return unicodedata.normalize("NFC", cell).replace("\N{NO-BREAK SPACE}", " ")

    def required(self, column: str) -> str:
        if not self[column]:
            raise self.error(f"the {column!r} cell is empty")
        return self[column]

    def error(self, cause: str) -> OnesenseError:
        return OnesenseError(f"{self.place}: {cause}.")


def read_lines(path: Path) -> list[str]:
    try:
        limits.check_limit(f"{path} has too many bytes", path.stat().st_size, limits.TABLE_BYTES)
        content = path.read_bytes()
        text = content.decode(json.detect_encoding(content))
    except OSError as error:
        raise OnesenseError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise OnesenseError(f"{path} is not UTF-8 text. Save it as UTF-8 text or CSV.") from error
    lines = list(islice(io.StringIO(text, newline=None), limits.TABLE_ROWS + 1))
    limits.check_limit(f"{path} has too many lines", len(lines), limits.TABLE_ROWS)
    return lines


def read_json_lines(path: Path) -> Iterator[tuple[str, dict[str, object]]]:
    """Each object of a JSON Lines file with lower-case keys, after the place to name in errors."""
    for number, line in enumerate(read_lines(path), 1):
        if not line.strip():
            continue
        place = f"{path}, line {number}"
        try:
            record = json.loads(line)
        except ValueError:
            record = None
        if not isinstance(record, dict):
            raise OnesenseError(f"{place}: expected one JSON object on each line.")
        yield place, {_column_name(key): value for key, value in record.items()}


def read_table(path: Path, *layouts: Sequence[str]) -> list[TableRow]:
    """The rows under the first header that has every column of one of `layouts`."""
    if path.suffix.lower() in (".jsonl", ".json"):
        return [
            TableRow(place, {k: str(v).strip() for k, v in record.items() if v is not None})
            for place, record in read_json_lines(path)
        ]
    lines = read_lines(path)
    header = _find_header(lines[:_LINES_ABOVE_HEADER], layouts)
    if header is None:
        wanted = " or ".join(", ".join(map(repr, layout)) for layout in layouts)
        raise OnesenseError(f"{path} has no header row with the columns it needs: {wanted}.")
    return list(_rows(path, lines, *header))


def has_columns(path: Path, columns: Sequence[str]) -> bool:
    return _find_header(read_lines(path)[:_LINES_ABOVE_HEADER], [columns]) is not None


def read_list(path: Path, column: str) -> list[TableRow]:
    """A file with one value on each line, or a table that has `column`."""
    if path.suffix.lower() in _TABLE_SUFFIXES:
        return read_table(path, [column])
    lines = read_lines(path)
    header = _find_header(lines[:_LINES_ABOVE_HEADER], [[column]])
    # Further down a list, "a cat, prompt, 4k" is a value and not a header.
    if header and (header[1] == "\t" or not "".join(lines[: header[0]]).strip()):
        return list(_rows(path, lines, *header))
    return [
        TableRow(f"{path}, line {number}", {column: line.strip()})
        for number, line in enumerate(lines, 1)
        if line.strip()
    ]


def to_csv(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> str:
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    writer.writerow(columns)
    writer.writerows([_as_text(row.get(column)) for column in columns] for row in rows)
    return buffer.getvalue()


def _as_text(cell: object) -> object:
    """Keep a spreadsheet from running a cell as a formula."""
    if isinstance(cell, str) and re.match(r"\s*[=+\-@]|[\t\r]", cell):
        return f"'{cell}"
    return cell


def _column_name(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.strip().casefold())


def _find_header(lines: Sequence[str], layouts: Iterable[Sequence[str]]) -> tuple[int, str] | None:
    for index, line in enumerate(lines):
        for separator in _SEPARATORS:
            cells = next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True))
            if any(set(layout) <= set(map(_column_name, cells)) for layout in layouts):
                return index, separator if len(cells) > 1 else _NO_SEPARATOR
    return None


def _rows(path: Path, lines: list[str], start: int, separator: str) -> Iterator[TableRow]:
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True, strict=True)
    try:
        columns = [_column_name(cell) for cell in next(reader)]
        if twice := [name for name in columns if name and columns.count(name) > 1]:
            raise OnesenseError(f"{path} has two columns named {twice[0]!r}.")
        for record in reader:
            cells = [cell.strip() for cell in record]
            row = TableRow(f"{path}, line {start + reader.line_num}", dict(zip(columns, cells)))  # noqa: B905
            if any(cells[len(columns) :]):
                raise row.error(f"more cells than columns; quote text that holds {separator!r}")
            repeats_header = len(columns) > 1 and list(map(_column_name, cells)) == columns
            if any(cells) and not repeats_header:
                yield row
    except csv.Error as error:
        raise OnesenseError(
            f"{path}, line {start + reader.line_num}: a quoted cell is malformed or too long"
            f" ({error}). Inside a cell, write a quotation mark twice."
        ) from error
