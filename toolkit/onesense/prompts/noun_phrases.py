"""English noun phrases: their parts, number and article, and the short name of each sense."""

import re
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from onesense.core.inventory import INVENTORY_FILES, inventory
from onesense.core.nouns import Reading
from onesense.core.tables import read_table
from onesense.detection import homonym_senses
from onesense.detection.lexicon import look_up, plural_of
from onesense.detection.wordlists import words as word_list

# Model-written, for the senses whose phrase is a scene or a list and so cannot stand in a sentence.
SENSE_NAMES = Path(__file__).parent / "sense_names.tsv"
_ARTICLES = ("a", "an", "the", "some")
_OPENS_TAIL = frozenset({"that", "which", "who", "whose", "where", "made", "used", "worn"})
_VOWEL_SOUND = re.compile(
    r"(?!(?i:uni(?![mn])|us[aeu]|ut[eio]|ur[aei]|uk|eu|ewe|onc?e\b)|U[A-Z])"
    r"(?:(?i:[aeiou]|hour|heir|hono|hone[s])|[FHLMNRSX](?![a-z])|8|1[18](?!\d))"
)


@dataclass(frozen=True)
class NounPhrase:
    """ "a | tall wading | bird | with long legs". Mass nouns and plurals take "some" or nothing."""

    article: str
    modifiers: tuple[str, ...]
    head: str
    tail: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        """Without the article."""
        return " ".join([*self.modifiers, self.head, *self.tail])

    @property
    def is_plural(self) -> bool:
        return self.article not in ("a", "an") and look_up(self.head.casefold()).plural

    def in_plural(self) -> "NounPhrase":
        if self.is_plural:
            return self
        stem, hyphen, noun = self.head.rpartition("-")
        plural = noun if noun.endswith(("fish", "craft")) else plural_of(noun)
        return replace(
            self, article="some", head=stem + hyphen + plural.replace("persons", "people")
        )

    def in_singular(self) -> "NounPhrase":
        """Itself where there is none, as for "trousers"."""
        singular = look_up(self.head.casefold()).noun
        if not self.is_plural or not singular or singular == self.head.casefold():
            return self
        return (
            self if self.head in word_list("plural") else replace(self, article="a", head=singular)
        )


def read_noun_phrase(text: str) -> NounPhrase:
    words = text.split()
    article = words.pop(0).casefold() if words[1:] and words[0].casefold() in _ARTICLES else ""
    end = next((i for i in range(1, len(words)) if _opens_tail(words, i)), len(words))
    return NounPhrase(article, tuple(words[: end - 1]), words[end - 1], tuple(words[end:]))


def short_name(homonym: str, sense: Reading) -> NounPhrase:
    """What to call a sense inside someone's sentence: "wading bird"."""
    for form in forms_of(homonym):
        if name := _sense_names().get((form, sense.phrase)):
            return read_noun_phrase(name if name.startswith("some ") else f"a {name}")
    return read_noun_phrase(sense.phrase)


def forms_of(word: str) -> tuple[str, ...]:
    """The word in lower case, and the forms that it may be listed under."""
    word = word.casefold()
    entry = look_up(word)
    forms = (word, entry.noun, entry.verb, word.removesuffix("s"), f"{word}s")
    return tuple(dict.fromkeys(filter(None, forms)))


def indefinite_article(following: str) -> str:
    return "an" if _VOWEL_SOUND.match(following) else "a"


def _opens_tail(words: list[str], index: int) -> bool:
    before, word, after = (w.casefold() for w in [*words, ""][index - 1 : index + 2])
    if word in _OPENS_TAIL or word == "of" or (after and word in word_list("preposition")):
        return True
    # "a person fishing with a rod", but not "a tall wading bird" or "a bank building"
    is_participle = look_up(word).usual in ("VBG", "VBN") and word not in word_list("ing_noun")
    ends_phrase = not after or after in _ARTICLES or after in word_list("preposition")
    return is_participle and ends_phrase and look_up(before).usual.startswith("NN")


@cache
def _sense_names() -> dict[tuple[str, str], str]:
    """By word and phrase, so that a user's own sense is not renamed for sharing an id with ours."""
    names = {}
    for row in read_table(SENSE_NAMES, ["word", "id", "name"]):
        word = row["word"]
        listed = [
            sense for version in INVENTORY_FILES for sense in inventory(version).get(word, ())
        ]
        for sense in (*listed, *homonym_senses(word)):
            if sense.id == row["id"]:
                names[word, sense.phrase] = row["name"]
    return names
