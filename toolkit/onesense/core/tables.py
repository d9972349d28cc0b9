"""Reading tables as people save them, and writing tables that spreadsheets keep as text."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from onesense.core import table_files as files
from onesense.core.errors import OnesenseError
from onesense.core.table_files import NO_SEPARATOR, Record, cell_text, read_lines

_SEPARATORS = ",\t;|"
_LINES_ABOVE_HEADER = 50

Layouts = Sequence[Sequence[str]]


class MissingColumnsError(OnesenseError):
    """The file is a table of something else."""


@dataclass(frozen=True, slots=True)
class TableRow:
    """A row's trimmed cells by lower-case column name. An absent cell reads as empty."""

    place: str
    cells: Mapping[str, str]

    def __getitem__(self, column: str) -> str:
        cell = self.cells.get(column, "")
        if column in ("file", "file_name"):  # A path has to match its file exactly.
            return cell
        return unicodedata.normalize("NFC", cell).replace("\N{NO-BREAK SPACE}", " ")

    def required(self, column: str) -> str:
        if not self[column]:
            raise self.error(f"the {column!r} cell is empty")
        return self[column]

    def error(self, cause: str) -> OnesenseError:
        return OnesenseError(f"{self.place}: {cause}.")


def read_json_lines(path: Path) -> Iterator[tuple[str, dict[str, object]]]:
    """Each object of a JSON Lines file or a JSON list, with lower-case keys, after its place."""
    for place, record in files.json_records(path, read_lines(path)):
        if not isinstance(record, dict):
            raise OnesenseError(f"{place}: expected one JSON object on each line.")
        yield place, {_column_name(key): value for key, value in record.items()}


def read_table(path: Path, *layouts: Sequence[str]) -> list[TableRow]:
    """The rows under the first header that has every column of one of `layouts`."""
    kind = files.format_of(path)
    if kind in files.WORKBOOK | files.PARQUET:
        is_workbook = kind in files.WORKBOOK
        for sheet in files.workbook_sheets(path) if is_workbook else [files.parquet_records(path)]:
            for start, (_, cells) in enumerate(sheet[: _LINES_ABOVE_HEADER if is_workbook else 1]):
                if _is_header(cells, layouts):
                    return list(_rows(path, iter(sheet[start:]), layouts))
        raise _no_header(path, layouts)
    lines = read_lines(path)
    if kind in files.JSON:
        return _json_table(path, lines, layouts)
    if header := _find_header(lines, layouts):
        return list(_rows(path, files.delimited_records(path, lines, *header), layouts))
    if rows := _table_if_json(path, lines, layouts):
        return rows
    raise _no_header(path, layouts)


def read_list(path: Path, column: str) -> list[TableRow]:
    """A text file with one value on each line, or a table that has `column`."""
    layouts = [[column]]
    if files.format_of(path) != ".txt":
        return read_table(path, *layouts)
    lines = read_lines(path)
    if rows := _table_if_json(path, lines, layouts):
        return rows
    first = next((index for index, line in enumerate(lines) if line.strip()), 0)
    header = _find_header(lines[: first + 1], layouts)
    if header and not _reads_as_a_prompt(lines[first]):
        return list(_rows(path, files.delimited_records(path, lines, *header), layouts))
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


def _column_names(cells: Iterable[str], layouts: Layouts) -> list[str]:
    """A needed column may be named in the plural."""
    names = [_column_name(cell) for cell in cells]
    lacking = {column for layout in layouts for column in layout} - set(names)
    return [name[:-1] if name.endswith("s") and name[:-1] in lacking else name for name in names]


def _is_header(cells: Iterable[str], layouts: Layouts) -> bool:
    names = set(_column_names(cells, layouts))
    return any(set(layout) <= names for layout in layouts)


def _no_header(path: Path, layouts: Layouts, what: str = "header row") -> OnesenseError:
    wanted = " or ".join(", ".join(map(repr, layout)) for layout in layouts)
    return MissingColumnsError(f"{path} has no {what} with the columns it needs: {wanted}.")


def _split(line: str, separator: str) -> list[str]:
    return next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True))


def _find_header(lines: Sequence[str], layouts: Layouts) -> tuple[int, str] | None:
    for index, line in enumerate(lines[:_LINES_ABOVE_HEADER]):
        for separator in _SEPARATORS:
            if _is_header(cells := _split(line, separator), layouts):
                return index, separator if len(cells) > 1 else NO_SEPARATOR
    return None


def _reads_as_a_prompt(line: str) -> bool:
    """Such as "a cat, prompt, 4k". A header that is typed with spaces names another column too."""
    columns = r"(?i)(^|, )(id|file|model|seed|word|question|readings|intended)(,|$)"
    return ", " in line and not re.search(columns, line.strip())


def _rows(path: Path, records: Iterator[Record], layouts: Layouts) -> Iterator[TableRow]:
    _, header = next(records)
    columns = _column_names(header, layouts)
    if twice := [name for name in columns if name and columns.count(name) > 1]:
        raise OnesenseError(f"{path} has two columns named {twice[0]!r}.")
    for place, cells in records:
        row = TableRow(place, dict(zip(columns, cells, strict=False)))
        if any(cells[len(columns) :]) and files.format_of(path) not in files.WORKBOOK:
            raise row.error("more cells than columns; quote text that holds the separator")
        repeats_header = len(columns) > 1 and _column_names(cells, layouts) == columns
        if any(cells) and not repeats_header:
            yield row


def _json_table(path: Path, lines: Sequence[str], layouts: Layouts) -> list[TableRow]:
    first, rows = layouts[0], []
    for place, value in files.json_records(path, lines, first[0]):
        record = {first[0]: value} if isinstance(value, str) and len(first) == 1 else value
        if not isinstance(record, dict):
            raise OnesenseError(f"{place}: expected an object with {', '.join(map(repr, first))}.")
        cells = dict(zip(_column_names(record, layouts), record.values(), strict=True))
        for column in first:
            # Only labels come as lists, and never alone.
            if isinstance(cells.get(column), dict if len(first) > 1 else (dict, list)):
                raise OnesenseError(f"{place}: {column!r} holds a list or an object, not text.")
        rows.append(TableRow(place, {name: cell_text(cell) for name, cell in cells.items()}))
    if rows and not any(_is_header(row.cells, layouts) for row in rows):
        raise _no_header(path, layouts, "row")
    return rows


def _table_if_json(path: Path, lines: Sequence[str], layouts: Layouts) -> list[TableRow]:
    """For JSON through a pipe or in a .txt. A prompt too may begin with a bracket."""
    if not next(filter(str.strip, lines), "").lstrip().startswith(("[", "{")):
        return []
    try:
        return _json_table(path, lines, layouts)
    except OnesenseError:
        return []
