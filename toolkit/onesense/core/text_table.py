"""A table of results as text, for the terminal and for pages."""

from typing import NamedTuple


class Cell(NamedTuple):
    """A figure, and the interval or remark that goes under it."""

    text: str
    detail: str = ""


class TextTable(NamedTuple):
    """The first `name_columns` columns name a row and the rest hold figures."""

    headers: list[str]
    rows: list[list[Cell]]
    name_columns: int
