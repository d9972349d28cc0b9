"""A negative prompt that keeps a word's other senses out of the picture."""

from collections.abc import Iterable
from dataclasses import replace

from onesense.core.nouns import Reading
from onesense.detection.lexicon import look_up
from onesense.prompts.editing.noun_phrases import forms_of, other_name, read_noun_phrase
from onesense.prompts.rewording.words import content_words, words

# In a negative prompt, these would empty the scene or say nothing.
_TOO_GENERAL = frozenset(
    {"person", "people", "human", "man", "woman", "animal", "object", "thing", "part", "piece"}
    | {"place", "area", "structure", "body", "side", "set", "group", "kind"}
)


def rival_terms(
    homonym: str, intended: Reading, rivals: Iterable[Reading], wanted: str
) -> tuple[str, ...]:
    """A few words for each rival sense, none of which the picture needs.

    An encoder gives both senses one token, so the homonym would suppress the intended sense too:
    "construction crane" becomes "construction machine". Nor may "baseball" cost a prompt its
    stadium, so the `wanted` words and those of the intended sense are left out.
    """
    own = other_name(homonym, intended).text
    needed = content_words(f"{wanted} {intended.phrase} {own}")
    kept = {form for word in (*words(homonym), *needed) for form in forms_of(word)} | _TOO_GENERAL
    terms = (_term(homonym, rival, kept) for rival in rivals)
    return tuple(dict.fromkeys(filter(None, terms)))


def merge_negative(given: str | None, terms: Iterable[str]) -> str | None:
    """The caller's negative prompt, unchanged, followed by the terms that it lacks."""
    present = {term.strip().casefold() for term in (given or "").split(",")}
    added = ", ".join(term for term in dict.fromkeys(terms) if term.casefold() not in present)
    if not added or not given or not given.strip():
        return added or given
    return f"{given}{'' if given.rstrip().endswith(',') else ','} {added}"


def _term(homonym: str, rival: Reading, kept: set[str]) -> str:
    name = other_name(homonym, rival)
    described = read_noun_phrase(rival.description)
    kind = described.head.casefold()
    is_kind = look_up(kind).usual.startswith("NN") and kind not in words(name.text)
    if name.head.casefold() in forms_of(homonym) and described.article and is_kind:
        name = replace(name, head=described.head)
    for candidate in [name, replace(described, tail=())] if described.article else [name]:
        whole = candidate.text.split()
        free = [word for word in whole if kept.isdisjoint(words(word))]
        free = free if free == whole else [word for word in free if content_words(word)]
        # A modifier alone, such as "wooden", names no rival.
        if free[1:] or free == whole[-1:]:
            return " ".join(free)
    return ""
