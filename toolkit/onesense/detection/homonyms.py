"""The homonyms that detection knows: the benchmark's words and a longer list of its own."""

from collections import defaultdict
from dataclasses import dataclass
from enum import Enum
from functools import cache

from onesense.core.inventory import inventory
from onesense.core.nouns import Reading
from onesense.detection.wordlists import data_lines, expand


class Lean(Enum):
    """How strongly readers assume one sense when nothing points to another."""

    EVEN = "even"
    LEANING = "leaning"
    DOMINANT = "dominant"


@dataclass(frozen=True, slots=True)
class Homonym:
    """`cues` holds, for each sense that has any, the words that point to it."""

    word: str
    senses: tuple[Reading, ...]
    lean: Lean = Lean.EVEN
    cues: tuple[frozenset[str], ...] = ()


def homonym_senses(word: str) -> tuple[Reading, ...]:
    """The senses of a word as listed, in any letter case. Empty when it is no known homonym."""
    homonym = homonyms().get(word.strip().casefold())
    return homonym.senses if homonym else ()


@cache
def homonyms() -> dict[str, Homonym]:
    senses = {**further_senses(), **inventory()}
    found = {word: Homonym(word, readings) for word, readings in senses.items()}
    for line in data_lines("cues.tsv"):
        word, lean, *cues = line.replace("|", "\t").split("\t")
        found[word] = Homonym(word, senses[word], Lean(lean), tuple(map(expand, cues)))
    return found


def further_senses() -> dict[str, tuple[Reading, ...]]:
    """The senses of the words that are not in the benchmark."""
    senses: dict[str, list[Reading]] = defaultdict(list)
    for line in data_lines("homonyms.tsv"):
        word, sense_id, description, phrase = line.split("\t")
        question = f"Does the image show {phrase}?"
        senses[word].append(Reading(sense_id, "lexical", "sense", description, question, phrase))
    return {word: tuple(readings) for word, readings in senses.items()}
