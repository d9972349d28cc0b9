"""Printing tables and JSON."""

import json
import os
import re
import sys
from argparse import Namespace
from collections.abc import Iterable
from typing import Literal, TextIO

from onesense.core.text_table import Cell, TextTable

# A line, or a table under its title.
Block = str | tuple[str, TextTable]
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


def show(options: Namespace, result: object, *blocks: Block) -> None:
    """Print a command's result as JSON if that was asked for, and otherwise as `blocks`."""
    if options.json:
        print_json(result)
    else:
        print_blocks(*blocks)


def print_blocks(*blocks: Block) -> None:
    for block in blocks:
        if isinstance(block, str):
            print(_printable(block))
        else:
            _print_table(*block)


def table(title: str, headers: list[str], rows: Iterable[Iterable[str]], names: int = 1) -> Block:
    return title, TextTable(headers, [list(map(Cell, row)) for row in rows], names)


def note(*lines: str) -> None:
    """Beside the result, so that stdout holds that alone."""
    print(*lines, sep="\n", file=sys.stderr)


def _print_table(title: str, table: TextTable) -> None:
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
            cells = [(_printable(row[index].text), row[index].detail) for index in columns]
            shown.add_row(*(Text.assemble(text, (d and f"\n{d}", "dim")) for text, d in cells))
        console.print(shown)


def _column_groups(table: TextTable, room: int) -> list[list[int]]:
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
