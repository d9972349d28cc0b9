"""Checks on what a model's rewording kept, lost and added."""

import re
from collections import Counter
from itertools import pairwise

_FUNCTION_WORD = re.compile(
    "a|an|the|and|or|of|in|on|at|to|for|with|by|from|as|is|are|was|were|it|its|his|her|their"
    "|also|that|this|who|which|has|have|does|do|not|both|only|image|photo|picture"
)
_NEGATION = re.compile(r"\b(?:not|no|never|without|neither)\b|n['’]t\b", re.IGNORECASE)
_APPEARANCE = {
    "female": "female|woman|women|girl|lady|she|her|herself",
    "male": "male|man|men|boy|gentleman|he|him|his|himself",
    "young": "young|teenage|teenager",
    "old": "old|elderly|aged",
    "skin": "skin|skinned|complexion",
}


def words(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", text.casefold())


def without_lettering(text: str) -> str:
    return re.sub(r'"[^"]*"|“[^”]*”|«[^»]*»', ",", text)


def plain_words(sentence: str) -> list[str]:
    """Lower-case words without punctuation or articles."""
    found = re.sub(r"[^\w\s]", "", sentence.casefold()).split()
    return [word for word in found if word not in ("a", "an", "the")]


def content_words(text: str) -> list[str]:
    return [word for word in dict.fromkeys(words(text)) if not _FUNCTION_WORD.fullmatch(word)]


def lost_words(original: str, rewritten: str) -> list[str]:
    """The content words of `original` that `rewritten` has in no regular inflection."""
    present = set(words(rewritten))
    return [word for word in content_words(original) if not _occurs(word, present)]


def lost_much(original: str, rewritten: str) -> bool:
    """A sentence may be reworded, but two thirds of it have to remain."""
    return 3 * len(lost_words(original, rewritten)) > len(content_words(original))


def added_appearance(original: str, rewritten: str) -> list[str]:
    """The attributes of people, such as "female", that only `rewritten` speaks of."""
    before, after = set(words(original)), set(words(rewritten))
    signs = {attribute: set(names.split("|")) for attribute, names in _APPEARANCE.items()}
    return [attribute for attribute, names in signs.items() if names & after and not names & before]


def keeps_answer(prompt: str, answer: str, rewritten: str) -> bool:
    """Whether `rewritten` still says what `answer` added to `prompt`."""
    if lost_much(answer, rewritten):
        return False
    denials = [len(_NEGATION.findall(text)) for text in (prompt, answer, rewritten)]
    if (denials[2] > denials[0]) != (denials[1] > 0):
        return False
    if new := " ".join(lost_words(answer, prompt)):
        return not lost_much(new, rewritten)
    # "The elephant is flying" adds no word to "an elephant and a bird flying", only a link.
    before, after = _links(prompt), _links(rewritten)
    claimed = {pair for pair, _ in _links(answer)}
    return denials[1] > 0 or any(pair in claimed for pair, _ in after - before)


def _occurs(word: str, present: set[str]) -> bool:
    if word.isascii():
        return any(word + ending in present for ending in ("", "s", "es", "d", "ed", "ing"))
    stem = word[: max(3, len(word) - 3)]  # Languages such as Russian change a word's ending.
    return any(other.startswith(stem) for other in present)


def _links(text: str) -> Counter[tuple[frozenset[str], bool]]:
    """Neighbouring content words within a clause, and whether "is" or "has" joins them."""
    links: Counter[tuple[frozenset[str], bool]] = Counter()
    for clause in re.split(r"[.;,]|\b(?:and|or|while)\b", text.casefold()):
        found = words(clause)
        content = [i for i, word in enumerate(found) if not _FUNCTION_WORD.fullmatch(word)]
        for first, second in pairwise(content):
            asserted = bool({"is", "are", "has", "have"} & set(found[first:second]))
            links[frozenset((found[first], found[second])), asserted] += 1
    return links
