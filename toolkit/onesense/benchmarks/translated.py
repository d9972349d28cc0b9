"""Words of another language that are unambiguous until they are translated into English."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from onesense.core import limits
from onesense.core.errors import ItemError, OnesenseError
from onesense.core.inventory import Inventory, merged_senses
from onesense.core.nouns import Case
from onesense.core.tables import TableRow, read_table
from onesense.prompts.rewording.words import plain_words

COLUMNS = ("language", "prompt", "word", "sense")


@dataclass(frozen=True)
class Equivalent:
    """`prompt` is how `language` says one sense of the English homonym `word`."""

    language: str
    prompt: str
    word: str
    sense: str


def read_equivalents(path: Path, senses: Inventory) -> list[Equivalent]:
    if rows := read_table(path, COLUMNS):
        return equivalents_of(rows, senses)
    raise OnesenseError(f"{path} lists no words.")


def equivalents_of(rows: Sequence[TableRow], senses: Inventory) -> list[Equivalent]:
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
        equivalents.append(
            Equivalent(language.casefold(), prompt, word.casefold(), ids[sense.casefold()])
        )
    return list(dict.fromkeys(equivalents))


def russian_equivalents(senses: Inventory) -> list[Equivalent]:
    return [
        Equivalent("ru", sense.russian, word, sense.id)
        for word, readings in senses.items()
        for sense in readings
        if sense.russian
    ]


def translated_cases(equivalents: Sequence[Equivalent], senses: Inventory) -> list[Case]:
    if repeated := [p for p, n in Counter(e.prompt for e in equivalents).items() if n > 1]:
        raise OnesenseError(f"{repeated[0]!r} is listed for two senses, so it is ambiguous itself.")
    return [
        Case(
            id=e.prompt,
            text=e.prompt,
            type="translation",
            readings=senses[e.word],
            meant=(e.sense,),
            language=e.language,
            translation=e.word,
        )
        for e in equivalents
    ]


def keep_back_translated(
    equivalents: Sequence[Equivalent], senses: Inventory, translate: Callable[[str, str], str]
) -> list[Equivalent]:
    """The equivalents that translation really turns into their homonym (the paper's section 8).

    A word stays if it has no verb sense and at least two of its senses come back as itself.
    """
    uses = Counter(equivalent.prompt for equivalent in equivalents)

    def comes_back(equivalent: Equivalent) -> bool:
        if uses[equivalent.prompt] > 1 or any(s.pos == "verb" for s in senses[equivalent.word]):
            return False
        try:
            english = translate(equivalent.prompt, equivalent.language)
        except ItemError:
            return False
        return plain_words(english) == plain_words(equivalent.word)

    kept = [equivalent for equivalent in equivalents if comes_back(equivalent)]
    senses_left = Counter(word for word, _ in {(e.word, e.sense) for e in kept})
    return [equivalent for equivalent in kept if senses_left[equivalent.word] > 1]
