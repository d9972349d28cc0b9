"""The readings that a user's prompt is judged on, which are mostly word senses."""

import logging
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from onesense.benchmarks.prompt_rows import PromptRow
from onesense.core.inventory import INVENTORY_FILES, Inventory, inventory, merged_senses
from onesense.core.nouns import Case, Reading
from onesense.core.progress import progress
from onesense.core.vocabulary import Vocabulary
from onesense.detection import Detection, Findings, detect_if_readable, examine_many

logger = logging.getLogger(__name__)
_BARE_WORD_GROUP = "sense"
# Where fewer writers mean another sense, an open prompt can still be judged as a whole.
_EVENLY_USED = 0.8


class PromptSenses:
    """Senses from a user's vocabulary, then from an inventory, then from the built-in words."""

    def __init__(self, listed: Inventory, vocabulary: Vocabulary, *, to_clarify: bool) -> None:
        self._listed = listed | vocabulary.own_inventory
        self._vocabulary, self._to_clarify = vocabulary, to_clarify
        is_ours = any(listed is inventory(version) for version in INVENTORY_FILES)
        self._users_words = () if is_ours else tuple(listed)
        # Where each prompt's people start. The rules alone would take a chess bishop for one.
        self._people: dict[str, set[int]] = {}
        self._read: dict[str, tuple[Sequence[str], Sequence[str], Sequence[str]]] = {}

    def of_word(self, word: str) -> tuple[Reading, ...]:
        return self._listed.get(word.casefold()) or self._vocabulary.readings(word)

    def read(self, rows: Iterable[PromptRow]) -> None:
        """Find the homonyms of the rows that name none, in batches."""
        unnamed = (row.prompt for row in rows if not (row.words or self.of_word(row.prompt)))
        prompts = [prompt for prompt in dict.fromkeys(unnamed) if prompt not in self._read]
        found = examine_many(prompts, Detection(vocabulary=self._vocabulary))
        notes: dict[str, None] = {}
        for prompt in progress("Reading senses", prompts, delay=2) if prompts else ():
            findings = read if isinstance(read := next(found), Findings) else Findings(prompt)
            doubted = {a.start for a in findings.alarms if a.kind == "lexical"}
            at_risk = {risk.start for risk in findings.risks}
            self._read[prompt] = (
                [word.word for word in findings.senses],
                [word.word for word in findings.senses if word.start in doubted],
                [
                    word.word
                    for word in findings.senses
                    if word.worth_judging or word.start in at_risk
                ],
            )
            self._people[prompt] = {a.start for a in findings.ambiguities if a.kind == "identity"}
            notes |= dict.fromkeys(findings.notes)
        for note in notes:
            logger.warning("%s", note)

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

    def open_case(self, text: str) -> Case | None:
        """The structure and looks that a prompt leaves open, if a strategy is to ask."""
        people = self._people.get(text, range(len(text)))
        found = [
            a
            for a in (detect_if_readable(text, self._vocabulary) if self._to_clarify else ())
            if a.kind == "structural" or (a.kind == "identity" and a.start in people)
        ]
        readings = tuple(reading for ambiguity in found for reading in ambiguity.readings)
        return Case(text, text, found[0].kind, readings) if found else None

    def _words(self, row: PromptRow) -> tuple[Sequence[str], bool]:
        if row.words:
            return row.words, True
        text = row.prompt.casefold()
        if self.of_word(text):
            return [text], True
        if own := [w for w in self._users_words if re.search(rf"\b{re.escape(w)}(e?s)?\b", text)]:
            return own, True
        self.read([row])
        every, in_doubt, worth_judging = self._read[row.prompt]
        meant = [w for w in every if row.intended and find_reading(self.of_word(w), row.intended)]
        if meant:
            return list(dict.fromkeys(meant)), True
        if in_doubt:
            usual = (max(s.share for s in self._vocabulary.words[word]) for word in in_doubt)
            return list(dict.fromkeys(in_doubt)), min(usual) < _EVENLY_USED or self._to_clarify
        return list(dict.fromkeys(worth_judging)), False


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
