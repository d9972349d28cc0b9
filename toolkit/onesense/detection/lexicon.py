"""What a word can be out of context: its entry in the dictionary, and the lists that it is in."""

import threading
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files
from types import ModuleType

from onesense.core.vocabulary import BUILT_IN

_LIST_FILES = ("grammar.txt", "people.txt", "things.txt", "style.txt")
_LOADING = threading.Lock()


@dataclass(frozen=True, slots=True)
class Entry:
    """`usual` is the word's likeliest Penn tag; `noun` and `verb` are its base forms."""

    usual: str
    noun: str | None
    verb: str | None
    adjective: bool
    plural: bool


@lru_cache(maxsize=50_000)
def look_up(word: str) -> Entry:
    """The entry for a lower-case word. An unknown word is guessed from its ending."""
    lemminflect = _dictionary()
    lemmas = lemminflect.getAllLemmas(word)
    usual = _usual_tag(word, lemmas)
    if word in words("given_name"):
        return Entry("NN", word, None, adjective=False, plural=False)
    noun = _singular(word, lemmas.get("NOUN", ()), usual)
    verb = lemmas.get("VERB", (None,))[0]
    if not lemmas and not usual.startswith("JJ") and _is_unlisted_ing_verb(word):
        return Entry("VBG", None, _base_of_ing(word), adjective=False, plural=False)
    plural = word in words("plural") or (noun is not None and noun != word)
    return Entry(usual, noun, verb, "ADJ" in lemmas or usual.startswith("JJ"), plural)


def inflect(word: str, tag: str) -> str:
    """A word's form for a Penn tag, such as "VBG", or "NNS" for a noun's plural."""
    lemminflect, part = _dictionary(), "NOUN" if tag == "NNS" else "VERB"
    forms = lemminflect.getAllInflections(word, part).get(tag)
    return str((forms or lemminflect.getAllInflectionsOOV(word, part)[tag])[0])


def _is_unlisted_ing_verb(word: str) -> bool:
    """Whether a word that the dictionary lacks is like "unboxing", and not like "gosling"."""
    is_noun = word in words("concrete", "ing_noun", "style")
    return len(word) > 6 and word.endswith("ing") and not is_noun


def _base_of_ing(word: str) -> str:
    lemminflect = _dictionary()
    for prefix in ("un", "re", "over", "out"):
        if known := lemminflect.getAllLemmas(word.removeprefix(prefix)).get("VERB"):
            return prefix + str(known[0])
    return word.removesuffix("ing")


def _singular(word: str, lemmas: tuple[str, ...], usual: str) -> str | None:
    if lemmas:
        # "leaves" lists "leave" before "leaf", and "glasses" lists itself too.
        others = [lemma for lemma in lemmas if lemma != word]
        if others and (word not in lemmas or usual in ("NNS", "VBZ")):
            return others[-1] if word.endswith("ves") else others[0]
        return word
    # The dictionary has "vets" as a verb only, and takes "corgis" for a singular.
    if word not in words("concrete") and word.removesuffix("s") in words("concrete"):
        return word.removesuffix("s")
    if usual == "NNS":
        return word[:-3] + "man" if word.endswith("men") else word.removesuffix("s") or word
    return word if usual.startswith("NN") else None


def is_english(word: str) -> bool:
    """Whether the dictionary or a word list has the lower-case word."""
    return bool(_dictionary().getAllLemmas(word)) or word.removesuffix("s") in _listed_words()


@cache
def _listed_words() -> frozenset[str]:
    names = ("expression", "determiner", "possessive", "number", "be", "relative", "adjective")
    return frozenset(word.removesuffix("s") for word in _usual_nouns().union(words(*names)))


def _usual_tag(word: str, lemmas: dict[str, tuple[str, ...]]) -> str:
    """The dictionary gives a word's parts of speech, and the word lists choose among them."""
    nouns, verb = lemmas.get("NOUN", ()), lemmas.get("VERB", ("",))[0]
    is_plural = word not in nouns or (word.endswith("s") and len(nouns) > 1)
    noun_tag = "NNS" if nouns and is_plural else "NN"
    if word in words("adjective"):
        return "JJ"
    if not _usual_nouns().isdisjoint({word, *nouns}):
        return noun_tag
    if not lemmas:
        return _tag_by_ending(word)
    if verb and word != verb and not word.endswith("s"):
        return "VBG" if word.endswith("ing") else "VBN"
    if "ADJ" in lemmas and word not in words("usual_verb"):
        return "JJ"
    if verb and (not nouns or verb in words("usual_verb")):
        return "VB" if word == verb else "VBZ"
    return "RB" if "ADV" in lemmas and not nouns else noun_tag


@cache
def _usual_nouns() -> frozenset[str]:
    listed = words("concrete", "material", "medium", "ing_noun", "usual_noun")
    return listed.union(BUILT_IN.words) - words("mostly_verb")


def _tag_by_ending(word: str) -> str:
    if word.endswith("ly"):
        return "RB"
    if word.endswith(("ed", "ous", "ful", "ish", "ic", "esque", "less", "-like", "-old")):
        return "JJ"
    return "NNS" if word.endswith("s") and not word.endswith(("ss", "us", "is")) else "NN"


def _dictionary() -> ModuleType:
    # LemmInflect fills its tables on first use, and does not guard that against threads.
    with _LOADING:
        return _load_dictionary()


@cache
def _load_dictionary() -> ModuleType:
    import lemminflect

    lemminflect.getAllLemmas("is")
    lemminflect.getAllInflections("be")
    return lemminflect


@cache
def words(*names: str) -> frozenset[str]:
    """The words of the lists that are headed `[name]` in `data/`."""
    return frozenset().union(*(_lists()[name] for name in names))


def data_lines(name: str) -> list[str]:
    """The lines of a data file, without blank lines and comments."""
    text = (files("onesense.detection") / "data" / name).read_text(encoding="utf-8")
    return [line for line in text.splitlines() if line.strip() and not line.startswith("#")]


@cache
def _lists() -> dict[str, set[str]]:
    """Spaces part the entries: `@name` stands for an earlier list, and `_` for a space."""
    lists: dict[str, set[str]] = {}
    for line in (line for file in _LIST_FILES for line in data_lines(file)):
        if line.startswith("["):
            if (name := line.strip("[] ")) in lists:
                raise ValueError(f"Two lists are headed [{name}]")
            lists[name] = set()
            continue
        for entry in line.split():
            lists[name] |= lists[entry[1:]] if entry.startswith("@") else {entry.replace("_", " ")}
    return lists
