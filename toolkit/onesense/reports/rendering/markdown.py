"""Markdown in which users' text stays text."""

import re

from onesense.core.text_table import TextTable

_ACTIVE = re.compile(r"[\\`*_\[\]<>|&~$@#]|://|www\.|:[\w+-]+:", re.IGNORECASE)


def markdown_text(text: str) -> str:
    """One line. A backslash stops no mention or link on GitHub, so such words become code."""
    words = re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text).split()
    return " ".join(_code(word) if _ACTIVE.search(word) else word for word in words)


def markdown_table(table: TextTable) -> str:
    texts = [table.headers, *([cell.text for cell in row] for row in table.rows)]
    rows = [[markdown_text(text).replace("|", r"\|") for text in row] for row in texts]
    columns = []
    for index, cells in enumerate(zip(*rows, strict=True)):
        width, is_name = max(3, *map(len, cells)), index < table.name_columns
        header, *rest = (cell.ljust(width) if is_name else cell.rjust(width) for cell in cells)
        columns.append([header, "-" * (width - 1) + ("-" if is_name else ":"), *rest])
    return "\n".join(f"| {' | '.join(line)} |" for line in zip(*columns, strict=True))


def _code(word: str) -> str:
    text = word.rstrip(",.:;")
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " * ("`" in text)
    return f"{fence}{padding}{text}{padding}{fence}{word[len(text) :]}"
