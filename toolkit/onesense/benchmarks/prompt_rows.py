"""What a row of a user's table says about its prompt."""

import ast
import unicodedata
from dataclasses import dataclass

from onesense.core import limits
from onesense.core.tables import TableRow


@dataclass(frozen=True)
class PromptRow:
    """`words` are the homonyms to judge, and `readings` the row's own, as ids or as phrases."""

    place: str
    prompt: str
    question: str = ""
    words: tuple[str, ...] = ()
    readings: tuple[str, ...] = ()
    intended: str = ""

    @classmethod
    def of(cls, row: TableRow) -> "PromptRow":
        for column in ("prompt", "question", "word", "readings", "intended"):
            limits.check_prompt(row[column], row.place)
        readings = _listed(row, "readings")
        if len(readings) == 1:
            raise row.error(f"{readings[0]!r} is one reading; give two or more, joined by |")
        words = tuple(
            unicodedata.normalize("NFKC", word).casefold().rstrip(".")
            for word in _listed(row, "word")
        )
        prompt = row.required("prompt")
        return cls(row.place, prompt, row["question"], words, readings, row["intended"])


def _listed(row: TableRow, column: str) -> tuple[str, ...]:
    """A cell's values: joined by bars or semicolons, or a list as JSON and pandas write it."""
    cell = row[column]
    if cell.startswith("[") and cell.endswith("]"):
        try:
            # An array's text has no commas, which Python would read as one long string.
            values = ast.literal_eval(cell.replace("' '", "', '").replace("'\n '", "', '"))
        except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            values = None
        if not (isinstance(values, list) and all(isinstance(value, str) for value in values)):
            raise row.error(f"the {column!r} cell is no list of texts; join them by | instead")
    else:
        values = cell.split("|" if "|" in cell else ";")
    return tuple(dict.fromkeys(filter(None, map(str.strip, values))))
