"""The word senses that a user's prompt is judged on."""

import re
from collections.abc import Sequence
from dataclasses import replace

from onesense.benchmarks.prompt_rows import PromptRow
from onesense.core.inventory import INVENTORY_FILES, Inventory, inventory, merged_senses
from onesense.core.nouns import Reading
from onesense.detection import homonym_senses, homonyms_in
from onesense.detection.homonyms import Lean, homonyms

_BARE_WORD_GROUP = "sense"


class PromptSenses:
    """Senses from an inventory first, and from detection's longer word list after it."""

    def __init__(self, listed: Inventory, *, to_clarify: bool) -> None:
        self._listed, self._to_clarify = listed, to_clarify
        is_ours = any(listed is inventory(version) for version in INVENTORY_FILES)
        self._users_words = () if is_ours else tuple(listed)

    def of_word(self, word: str) -> tuple[Reading, ...]:
        return self._listed.get(word.casefold()) or homonym_senses(word)

    def of_row(self, row: PromptRow) -> tuple[tuple[Reading, ...], bool]:
        """The row's senses, and whether they stand in place of the prompt as a whole."""
        words, is_open = self._words(row)
        readings = tuple(
            replace(
                sense,
                id=sense.id if len(words) == 1 else f"{word}.{sense.id}",
                group=_BARE_WORD_GROUP if word == row.prompt.casefold() else word,
            )
            for word in words
            for sense in self.of_word(word)
        )
        if not row.readings:
            return readings, is_open and bool(readings)
        chosen = [_with_id(readings, name) for name in row.readings]
        if all(chosen):
            return tuple(dict.fromkeys(filter(None, chosen))), True
        word = words[0] if len(words) == 1 else row.prompt.casefold()
        group = _BARE_WORD_GROUP if word == row.prompt.casefold() else word
        return tuple(
            Reading(text, "lexical", group, text, f"Does the image show {text}?", text)
            for text in row.readings
        ), True

    def _words(self, row: PromptRow) -> tuple[Sequence[str], bool]:
        if row.words:
            return row.words, True
        text = row.prompt.casefold()
        if self.of_word(text):
            return [text], True
        if own := [w for w in self._users_words if re.search(rf"\b{re.escape(w)}(e?s)?\b", text)]:
            return own, True
        mentions = homonyms_in(row.prompt)
        if row.intended and (
            meant := [m.word for m in mentions if find_reading(self.of_word(m.word), row.intended)]
        ):
            return list(dict.fromkeys(meant)), True
        if in_doubt := [mention.word for mention in mentions if mention.open]:
            # Where most writers mean one sense, the prompt can still be judged as a whole.
            is_even = any(homonyms()[word].lean is Lean.EVEN for word in in_doubt)
            return list(dict.fromkeys(in_doubt)), is_even or self._to_clarify
        # Nearly every prompt has a word like "face" or "light", whose other senses nobody draws.
        settled = (
            mention.word
            for mention in mentions
            if not mention.narrowed and homonyms()[mention.word].lean is not Lean.DOMINANT
        )
        return list(dict.fromkeys(settled)), False


def find_reading(readings: Sequence[Reading], name: str) -> Reading | None:
    """The reading with this id or phrase, or else the only sense that is described by it."""
    if found := _with_id(readings, name):
        return found
    words = re.compile(rf"(?<!\w){re.escape(name)}(?!\w)", re.IGNORECASE)
    senses = [reading for reading in readings if reading.kind != "stated"]
    described = [r for r in senses if words.fullmatch(r.phrase)] or [
        r for r in senses if words.search(f"{r.phrase}\n{r.description}")
    ]
    return described[0] if len(described) == 1 else None


def _with_id(readings: Sequence[Reading], name: str) -> Reading | None:
    name = name.casefold()
    for reading in readings:
        sense = reading.id.casefold().removeprefix(f"{reading.group}.")
        if name in (sense, f"{reading.group}.{sense}"):
            return reading
    kept = {
        sense
        for (word, merged), kept_id in merged_senses().items()
        for sense in inventory()[word]
        if (merged, kept_id) == (name, sense.id)
    }
    return next((r for r in readings if r.description in {s.description for s in kept}), None)
