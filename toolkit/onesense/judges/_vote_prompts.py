"""What the vote judge asks, and how it reads the reply."""

import re
from collections.abc import Sequence

from onesense.core.errors import ItemError, OnesenseError
from onesense.core.nouns import Reading
from onesense.models.language import Reply

_SETTING = (
    'The picture was drawn for the prompt "{prompt}", which has these meanings:\n{senses}\n\n'
)
_ENDING = (
    'Finish with the line "DUPLICATE: TRUE" if two or more of the meanings are in the picture,'
    ' or "DUPLICATE: FALSE" if not.'
)
TEMPLATES = {
    "one-stage": f"{_SETTING}Say for each meaning whether the picture shows it, and why. {_ENDING}",
    "multi-stage": (
        f"{_SETTING}Step 1. List the things that you can see.\n"
        "Step 2. Rate each meaning as explicit (it is plainly drawn), implicit (it is hinted at or"
        " blended into something else) or absent.\n"
        f"Step 3. Count the meanings that are not absent.\n{_ENDING}"
    ),
}
FOLLOW_UP = "So does the picture show two or more of these meanings?\nAnswer Yes or No."

_VERDICT = re.compile(r"duplicate[\s*_`]*:[\s*_`\"]*(true|false)[\s*_`\".]*\Z", re.IGNORECASE)
_FIRST_WORD = re.compile(r"[\s*_`\"]*(?:duplicate[\s*_`:]*)?(yes|true|no|false)\b", re.IGNORECASE)
_ECHO = re.compile(r"true\W+(?:or\W+)?duplicate\W+false\W*\Z", re.IGNORECASE)


def list_senses(senses: Sequence[Reading], representation: str) -> str:
    """p1 is all Russian, p2 a Russian word with an English definition, and p3 all English."""
    lines = []
    for number, sense in enumerate(senses, 1):
        wordings: dict[str, list[str | None]] = {
            "p1": [sense.russian, sense.russian_description],
            "p2": [sense.russian, sense.description],
            "p3": [sense.description],
        }
        parts = wordings[representation]
        if not all(parts):
            raise OnesenseError(f"{representation} needs Russian text that {sense.id!r} lacks.")
        lines.append(f"{number}. {': '.join(map(str, parts))}")
    return "\n".join(lines)


def read_vote(reasoning: Reply, follow_up: str = "") -> bool | None:
    """The verdict that ends the reasoning, or else the follow-up's. None where unreadable."""
    try:
        text = reasoning.answer()
    except ItemError:
        return None
    found = (not _ECHO.search(text) and _VERDICT.search(text)) or _FIRST_WORD.match(follow_up)
    return found[1].casefold() in ("yes", "true") if found else None
