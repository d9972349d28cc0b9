"""The records in each kind of table file, before any is taken for a header."""

import codecs
import csv
import io
import json
import re
import zipfile
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from onesense.core import limits
from onesense.core.errors import OnesenseError

# A place to name in errors, and the cells found there.
Record = tuple[str, list[str]]

DELIMITED = {".csv", ".tsv", ".tab", ".psv"}
JSON = {".json", ".jsonl", ".ndjson"}
WORKBOOK = {".xlsx", ".xlsm"}
PARQUET = {".parquet", ".pq"}
NO_SEPARATOR = "\x1f"
_SAVE_AS = "Save it as plain text (.txt), CSV, TSV, JSON, JSON Lines, .xlsx or Parquet."


def format_of(path: Path) -> str:
    """The file's suffix, or .txt where it has none that could name a format, as a pipe has not."""
    suffix = path.suffix.lower()
    if suffix in DELIMITED | JSON | WORKBOOK | PARQUET | {".txt"}:
        return suffix
    if re.fullmatch(r"\.[a-z]{1,8}", suffix):
        raise OnesenseError(f"Cannot read {path}: {suffix} files are not read. {_SAVE_AS}")
    return ".txt"


def read_bytes(path: Path) -> bytes:
    """Stops at the limit, since a pipe or a device has no size and may have no end."""
    try:
        limits.check_limit(f"{path} has too many bytes", path.stat().st_size, limits.TABLE_BYTES)
        with path.open("rb") as file:
            content = file.read(limits.TABLE_BYTES + 1)
    except OSError as error:
        raise OnesenseError(f"Cannot read {path}: {error.strerror}.") from error
    if len(content) > limits.TABLE_BYTES:
        raise OnesenseError(f"{path} goes on past the limit of {limits.TABLE_BYTES:,} bytes.")
    return content


def read_lines(path: Path) -> list[str]:
    content = read_bytes(path)
    is_utf_16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = content.decode("utf-16" if is_utf_16 else "utf-8-sig")
    except UnicodeDecodeError as error:
        raise OnesenseError(f"{path} is not UTF-8 text. Save it as UTF-8 text or CSV.") from error
    if "\0" in text or text.startswith("{\\rtf"):
        kind = "binary data" if "\0" in text else "rich text (RTF)"
        raise OnesenseError(f"Cannot read {path}: it holds {kind}. {_SAVE_AS}")
    lines = list(islice(io.StringIO(text, newline=None), limits.TABLE_ROWS + 1))
    limits.check_limit(f"{path} has too many lines", len(lines), limits.TABLE_ROWS)
    return lines


def cell_text(value: object) -> str:
    if value is None or value != value:  # Data frames write NaN for an empty cell.
        return ""
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value).strip()


def delimited_records(
    path: Path, lines: Sequence[str], start: int, separator: str
) -> Iterator[Record]:
    """From the header at `start` on.

    Tab-separated and one-column files are often written with no quoting at all, so there a line
    that is not well quoted stands as it is. Elsewhere it could be split in several ways.
    """
    tabs = lines[start].count("\t") if separator == "\t" else 0
    while start < len(lines):
        rest = (lines[index] for index in range(start, len(lines)))
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
        place = f"{path}, line {start + 1}"
        try:
            cells = next(reader)
        except csv.Error as error:
            if separator not in ("\t", NO_SEPARATOR):
                raise OnesenseError(
                    f"{place}: a quoted cell is malformed or too long ({error}). Inside a cell,"
                    " write a quotation mark twice."
                ) from error
            cells = None
        taken = lines[start : start + reader.line_num]
        joins_whole_rows = len(taken) > 1 and all(0 < tabs == line.count("\t") for line in taken)
        if cells is None or joins_whole_rows:
            cells, taken = lines[start].split(separator), taken[:1]
        start += len(taken)
        yield place, [cell.strip() for cell in cells]


def json_records(path: Path, lines: Sequence[str], key: str = "") -> list[tuple[str, object]]:
    """The value of each line, or the rows of the file's one value. `key` is a column of theirs."""
    try:
        rows = _json_rows(json.loads("".join(lines)), key)
    except (ValueError, RecursionError) as error:
        as_a_whole = f"this is not valid JSON ({error})"
    else:
        limits.check_limit(f"{path} has too many rows", len(rows), limits.TABLE_ROWS)
        return [(f"{path}, row {number}", row) for number, row in enumerate(rows, 1)]
    values: list[tuple[str, object]] = []
    for number, line in enumerate(lines, 1):
        place = f"{path}, line {number}"
        try:
            values += [(place, json.loads(line))] if line.strip() else []
        except (ValueError, RecursionError):
            cause = "expected one JSON object on each line" if values else as_a_whole
            raise OnesenseError(f"{place}: {cause}.") from None
    return values


def _json_rows(document: object, key: str) -> list[object]:
    """A list, alone or under the key's plural, or one of the layouts that pandas writes."""
    match document:
        case {"columns": list(names), "data": list(rows)} if all(type(r) is list for r in rows):
            return [dict(zip(map(str, names), row, strict=False)) for row in rows]
        case list(rows) | {"data": list(rows)}:
            return rows
        case dict() if isinstance(document.get(f"{key}s"), list):
            return document[f"{key}s"]
        case dict() if document and all(isinstance(part, dict) for part in document.values()):
            column = next((name for name in document if name.casefold() == key), None)
            if column is None:
                return list(document.values())
            return [{n: cells.get(i) for n, cells in document.items()} for i in document[column]]
    return [document]


def workbook_sheets(path: Path) -> Iterator[list[Record]]:
    """Each visible sheet, with a formula's stored value in its place."""
    import openpyxl

    content = io.BytesIO(read_bytes(path))
    try:
        unpacked = sum(part.file_size for part in zipfile.ZipFile(content).infolist())
        limits.check_limit(f"{path} unpacks to too many bytes", unpacked, limits.TABLE_BYTES)
        for sheet in openpyxl.load_workbook(content, read_only=True, data_only=True).worksheets:
            if sheet.sheet_state != "visible":
                continue
            sheet.reset_dimensions()  # Some programs state too small a size.
            rows = list(islice(sheet.iter_rows(values_only=True), limits.TABLE_ROWS + 1))
            limits.check_limit(f"{path} has too many rows", len(rows), limits.TABLE_ROWS)
            yield [
                (f"{path}, sheet {sheet.title}, row {number}", list(map(cell_text, row)))
                for number, row in enumerate(rows, 1)
            ]
    except (zipfile.BadZipFile, OSError, LookupError, ValueError, TypeError, SyntaxError) as error:
        raise OnesenseError(
            f"Cannot read {path}: it is damaged, has a password or is not an Excel workbook."
        ) from error


def parquet_records(path: Path) -> list[Record]:
    """The header, then the rows. Columns of images and other binary data are left out."""
    import pyarrow
    from pyarrow import parquet

    try:
        file = parquet.ParquetFile(pyarrow.BufferReader(read_bytes(path)))
        limits.check_limit(f"{path} has too many rows", file.metadata.num_rows, limits.TABLE_ROWS)
        names = [field.name for field in file.schema_arrow if "binary" not in str(field.type)]
        records, size = [(str(path), names)], 0
        for batch in file.iter_batches(1024, columns=names):
            size += batch.nbytes
            limits.check_limit(f"{path} unpacks to too many bytes", size, limits.TABLE_BYTES)
            for row in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                records.append((f"{path}, row {len(records)}", list(map(cell_text, row))))
    except (pyarrow.ArrowException, OSError) as error:
        raise OnesenseError(f"Cannot read {path}: it is damaged or not Parquet.") from error
    return records
