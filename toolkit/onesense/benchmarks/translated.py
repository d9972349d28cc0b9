"""Words of another language that are unambiguous until they are translated into English."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from onesense.core import limits
from onesense.core.errors import OnesenseError
from onesense.core.inventory import Inventory, merged_senses
from onesense.core.nouns import Case
from onesense.core.tables import TableRow, read_table

COLUMNS = ("language", "prompt", "word", "sense")


def _case(language: str, prompt: str, word: str, sense: str, senses: Inventory) -> Case:
    """`prompt` is how `language` says one sense of the English homonym `word`."""
    return Case(prompt, prompt, "translation", senses[word], (sense,), language, translation=word)


def read_equivalents(path: Path, senses: Inventory) -> list[Case]:
    if rows := read_table(path, COLUMNS):
        return equivalents_of(rows, senses)
    raise OnesenseError(f"{path} lists no words.")


def equivalents_of(rows: Sequence[TableRow], senses: Inventory) -> list[Case]:
    equivalents = []
    for row in rows:
        language, prompt, word, sense = (row.required(column) for column in COLUMNS)
        limits.check_prompt(prompt, row.place)
        if not re.fullmatch("[A-Za-z]{2,3}", language):
            raise row.error(f"the language {language!r} is not a code such as de or ru")
        ids = {reading.id.casefold(): reading.id for reading in senses.get(word.casefold(), ())}
        if sense.casefold() not in ids:
            sense = merged_senses().get((word.casefold(), sense.casefold()), sense)
        if sense.casefold() not in ids:
            known = f"its senses are {', '.join(ids)}" if ids else "the word is not listed"
            raise row.error(f"the inventory has no sense {sense!r} of {word!r}; {known}")
        meant = ids[sense.casefold()]
        equivalents.append(_case(language.casefold(), prompt, word.casefold(), meant, senses))
    return list(dict.fromkeys(equivalents))


def russian_equivalents(senses: Inventory) -> list[Case]:
    return [
        _case("ru", sense.russian, word, sense.id, senses)
        for word, readings in senses.items()
        for sense in readings
        if sense.russian
    ]


def unambiguous(cases: Sequence[Case]) -> tuple[Case, ...]:
    if repeated := [text for text, n in Counter(case.text for case in cases).items() if n > 1]:
        raise OnesenseError(f"{repeated[0]!r} is listed for two senses, so it is ambiguous itself.")
    return tuple(cases)
