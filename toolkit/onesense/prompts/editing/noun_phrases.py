"""English noun phrases: their parts, number and article, and the short name of each sense."""

import re
from dataclasses import dataclass, replace
from functools import cache

from onesense.core.inventory import INVENTORY_FILES, VOCABULARY_FILE, inventory
from onesense.core.nouns import Reading
from onesense.core.tables import read_table
from onesense.detection.lexicon import inflect, is_english, look_up
from onesense.detection.lexicon import words as word_list
from onesense.prompts.rewording.words import words

# The version of what fixes write. Under 1, a name could drop the word: "wading bird" for "crane".
WORDING = 2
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
        plural = noun if noun.endswith(("fish", "craft")) else inflect(noun, "NNS")
        plural = plural.replace("persons", "people")
        return replace(self, article="some", head=stem + hyphen + plural)

    def in_singular(self) -> "NounPhrase":
        """Itself where there is none, as for "trousers"."""
        singular = look_up(self.head.casefold()).noun
        has_one = singular != self.head.casefold() and self.head not in word_list("plural")
        if self.is_plural and singular and has_one:
            return replace(self, article="a", head=singular)
        return self


def read_noun_phrase(text: str) -> NounPhrase:
    typed = text.split()
    article = typed.pop(0).casefold() if typed[1:] and typed[0].casefold() in _ARTICLES else ""
    end = next((i for i in range(1, len(typed)) if _opens_tail(typed, i)), len(typed))
    return NounPhrase(article, tuple(typed[: end - 1]), typed[end - 1], tuple(typed[end:]))


def short_name(homonym: str, sense: Reading, wording: int = WORDING) -> NounPhrase:
    """What to call a sense inside someone's sentence, with their word in it: "crane bird"."""
    if wording < WORDING:
        return other_name(homonym, sense)
    if name := _listed_name(homonym, sense, "name"):
        return name
    phrase = read_noun_phrase(sense.phrase)
    # The detector "lm" reads other languages, whose word order is not ours to choose.
    is_foreign = not is_english(phrase.head.casefold()) and not phrase.article
    if is_foreign or has_word(sense.phrase, homonym):
        return phrase
    return replace(phrase, modifiers=(*phrase.modifiers, singular_of(homonym)))


def other_name(homonym: str, sense: Reading) -> NounPhrase:
    """A short name that need not have the word in it: "wading bird"."""
    return _listed_name(homonym, sense, "other_name") or read_noun_phrase(sense.phrase)


def has_word(text: str, word: str) -> bool:
    """Whether the text holds the word, in the singular or plural."""
    typed = words(text)
    forms = {form for each in typed for form in forms_of(each)}
    return all(not forms.isdisjoint(forms_of(part)) for part in words(word))


def singular_of(word: str) -> str:
    return look_up(word.casefold()).noun or word.casefold()


def forms_of(word: str) -> tuple[str, ...]:
    """The word in lower case, and the forms that it may be listed under."""
    word = word.casefold()
    entry = look_up(word)
    forms = (word, entry.noun, entry.verb, word.removesuffix("s"), f"{word}s")
    return tuple(dict.fromkeys(filter(None, forms)))


def indefinite_article(following: str) -> str:
    return "an" if _VOWEL_SOUND.match(following) else "a"


def opens_tail(word: str) -> bool:
    """Whether what starts with this word goes after a noun: "for cricket", "made of paper"."""
    return word.casefold() in _OPENS_TAIL or word.casefold() in word_list("preposition")


def _opens_tail(typed: list[str], index: int) -> bool:
    before, word, after = (w.casefold() for w in [*typed, ""][index - 1 : index + 2])
    if word in _OPENS_TAIL or word == "of" or (after and word in word_list("preposition")):
        return True
    # "a person fishing with a rod", but not "a tall wading bird" or "a bank building"
    is_participle = look_up(word).usual in ("VBG", "VBN") and word not in word_list("ing_noun")
    ends_phrase = not after or after in _ARTICLES or after in word_list("preposition")
    return is_participle and ends_phrase and look_up(before).usual.startswith("NN")


def _listed_name(homonym: str, sense: Reading, column: str) -> NounPhrase | None:
    for form in forms_of(homonym):
        if name := _sense_names(column).get((form, sense.phrase)):
            return read_noun_phrase(name if name.startswith("some ") else f"a {name}")
    return None


@cache
def _sense_names(column: str) -> dict[tuple[str, str], str]:
    """By word and phrase, so that a user's own sense is not renamed for sharing an id with ours."""
    names = {}
    for row in read_table(VOCABULARY_FILE, ["word", "name"]):
        word = row["word"]
        listed = (s for version in INVENTORY_FILES for s in inventory(version).get(word, ()))
        for phrase in (row["phrase"], *(s.phrase for s in listed if s.id == row["id"])):
            names[word, phrase] = row[column]
    return names
