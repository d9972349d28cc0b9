"""The homonyms that detection knows: the benchmark's words and a longer list of its own."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cache

from onesense.core.inventory import inventory
from onesense.core.nouns import Reading
from onesense.detection.lexicon import look_up
from onesense.detection.tokens import Token
from onesense.detection.wordlists import data_lines, expand


class Lean(Enum):
    """How strongly readers assume one sense when nothing points to another."""

    EVEN = "even"
    LEANING = "leaning"
    DOMINANT = "dominant"


@dataclass(frozen=True, slots=True)
class Homonym:
    """A word's senses, and how readers choose among them.

    A `share` of writers mean the sense `usual` where nothing settles it. `cues` holds, by sense
    id, the words that point to a sense. An id that is not among `senses` still settles the word.
    """

    word: str
    senses: tuple[Reading, ...]
    lean: Lean = Lean.EVEN
    usual: str = ""
    share: float = 0.5
    cues: Mapping[str, frozenset[str]] = field(default_factory=dict)

    @property
    def readings(self) -> tuple[Reading, ...]:
        """The senses, with ids and a group that stay apart from those of a prompt's other words."""
        return tuple(
            replace(sense, id=f"{self.word}.{sense.id}", group=self.word) for sense in self.senses
        )

    def reading(self, sense_id: str) -> Reading | None:
        return next((r for r in self.readings if r.id == f"{self.word}.{sense_id}"), None)

    def cued_by(self, forms: set[str]) -> dict[str, frozenset[str]]:
        """For each sense that any of the words point to, those words."""
        return {sense: found for sense, cues in self.cues.items() if (found := cues & forms)}


def homonym_senses(word: str) -> tuple[Reading, ...]:
    """The senses of a word as listed, in any letter case. Empty when it is no known homonym."""
    homonym = homonyms().get(word.strip().casefold())
    return homonym.senses if homonym else ()


def homonym_of(token: Token) -> Homonym | None:
    known, entry = homonyms(), look_up(token.text)
    for form in (token.text, entry.noun, f"{token.text}s"):
        if form in known:
            return known[form]
    # The dictionary lacks some plurals, and files others under another word.
    for form in (token.text.removesuffix("s"), token.text.removesuffix("es")):
        if entry.plural and form in known:
            return known[form]
    # "Bowing" is a form of the homonym "bow"; "matching" shares only letters with a match.
    homonym = known.get(entry.verb or "")
    return homonym if homonym and any(sense.pos == "verb" for sense in homonym.senses) else None


@cache
def homonyms() -> dict[str, Homonym]:
    senses = {**further_senses(), **inventory()}
    found = {word: Homonym(word, listed) for word, listed in senses.items() if len(listed) > 1}
    for line in data_lines("cues.tsv"):
        word, lean, usual, share, *runs = line.replace(" | ", "\t").split("\t")
        if word in found:
            cues = {sense: expand(entries) for sense, entries in (run.split(":") for run in runs)}
            found[word] = Homonym(word, senses[word], Lean(lean), usual, int(share) / 100, cues)
    return found


def further_senses() -> dict[str, tuple[Reading, ...]]:
    """The senses of the words that are not in the benchmark."""
    senses: dict[str, list[Reading]] = defaultdict(list)
    for line in data_lines("homonyms.tsv"):
        word, sense_id, description, phrase = line.split("\t")
        question = f"Does the image show {phrase}?"
        senses[word].append(Reading(sense_id, "lexical", "sense", description, question, phrase))
    return {word: tuple(readings) for word, readings in senses.items()}
