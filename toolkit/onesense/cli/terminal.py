"""Printing tables and JSON."""

import json
import os
import re
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal, TextIO

if TYPE_CHECKING:
    from onesense.core.text_table import TextTable

_UNWRAPPED_WIDTH = 1000
_GAP = 2


class OutlivingItsReader:
    """A stream that drops what is written once its pipe has closed."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
            self._stream.flush()
        except BrokenPipeError:
            discard(self._stream)
        return len(text)

    def __getattr__(self, name: str) -> object:
        return getattr(self._stream, name)


def discard(stream: TextIO) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def print_json(value: object) -> None:
    print(json.dumps(value))


def print_lines(lines: Iterable[str]) -> None:
    for line in lines:
        print(_printable(line))


def print_table(title: str, table: "TextTable") -> None:
    """Figures that do not fit beside each other go on in further tables."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    console = Console(width=None if sys.stdout.isatty() else _UNWRAPPED_WIDTH)
    print(f"\n{_printable(title)}")
    for columns in _column_groups(table, console.width):
        shown = Table(box=box.SIMPLE_HEAD, padding=(0, 1, 0, 0), pad_edge=False, show_edge=False)
        for index in columns:
            side: Literal["left", "right"] = "left" if index < table.name_columns else "right"
            shown.add_column(Text(_printable(table.headers[index])), justify=side, overflow="fold")
        for row in table.rows:
            cells = (row[index] for index in columns)
            shown.add_row(
                *(
                    Text.assemble(_printable(c.text), (c.detail and f"\n{c.detail}", "dim"))
                    for c in cells
                )
            )
        console.print(shown)


def _column_groups(table: "TextTable", room: int) -> list[list[int]]:
    widths = [
        _GAP + max(len(header), *(len(part) for row in table.rows for part in row[index]), 0)
        for index, header in enumerate(table.headers)
    ]
    names = list(range(table.name_columns))
    groups = [names.copy()]
    for index in range(len(names), len(widths)):
        if groups[-1] != names and sum(widths[i] for i in (*groups[-1], index)) > room:
            groups.append(names.copy())
        groups[-1].append(index)
    return groups


def _printable(text: str) -> str:
    """Control characters in a prompt or label must not steer the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)
