"""The rows of a JSON or JSON Lines file, in the shapes that people and data frames write."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from onesense.core import limits
from onesense.core.errors import OnesenseError


def json_values(path: Path, lines: Sequence[str]) -> list[tuple[str, object]]:
    """The whole file's one value, or that of each line, after the place to name in errors."""
    try:
        return [(str(path), json.loads("".join(lines)))]
    except json.JSONDecodeError as error:
        whole_error = f"{path}, line {error.lineno}: this is not valid JSON ({error.msg})."
    except (ValueError, RecursionError):
        whole_error = f"{path} holds JSON that is too large or too deeply nested."
    values: list[tuple[str, object]] = []
    for number, line in enumerate(lines, 1):
        place = f"{path}, line {number}"
        try:
            values += [(place, json.loads(line))] if line.strip() else []
        except (ValueError, RecursionError):
            by_line = f"{place}: expected one JSON object on each line."
            raise OnesenseError(by_line if values else whole_error) from None
    return values


def json_rows(path: Path, lines: Sequence[str], key: str) -> list[tuple[str, object]]:
    """An object or a bare value for each row. `key` is a column that every row should have."""
    values = json_values(path, lines)
    if len(values) != 1:
        return values
    rows = list(_rows_of(values[0][1], key))
    limits.check_limit(f"{path} has too many rows", len(rows), limits.TABLE_ROWS)
    return [(f"{path}, row {number}", row) for number, row in enumerate(rows, 1)]


def _rows_of(document: object, key: str) -> Iterator[object]:
    if not isinstance(document, dict):
        yield from document if isinstance(document, list) else [document]
        return
    column = next((v for k, v in document.items() if k.casefold() in (key, f"{key}s")), None)
    data, names = document.get("data"), document.get("columns")
    if isinstance(column, list) and any(isinstance(row, dict) for row in column):
        yield from column
    elif isinstance(column, list | dict):  # A list or a mapping for each column.
        columns = {
            name: dict(enumerate(cells)) if isinstance(cells, list) else cells
            for name, cells in document.items()
            if type(cells) is type(column) and len(cells) == len(column)
        }
        for index in range(len(column)) if isinstance(column, list) else column:
            yield {name: cells.get(index) for name, cells in columns.items()}
    elif column is not None:
        yield document
    elif isinstance(data, list):  # pandas' "split" and "table".
        for row in data:
            is_split = isinstance(names, list) and isinstance(row, list)
            yield dict(zip(map(str, names or ()), row, strict=False)) if is_split else row
    elif document and all(isinstance(row, dict) for row in document.values()):
        yield from document.values()
    else:
        yield document
