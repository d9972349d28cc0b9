"""A negative prompt that keeps a word's other senses out of the picture."""

import re
from collections.abc import Iterable
from dataclasses import replace

from onesense.core.nouns import Reading
from onesense.core.prompt_syntax import Part, split_prompt
from onesense.detection.lexicon import look_up
from onesense.prompts.noun_phrases import forms_of, read_noun_phrase, short_name
from onesense.prompts.words import content_words, words

# In a negative prompt, these would empty the scene or say nothing.
_TOO_GENERAL = frozenset(
    {"person", "people", "human", "man", "woman", "animal", "object", "thing", "part", "piece"}
    | {"place", "area", "structure", "body", "side", "set", "group", "kind"}
)


def rival_terms(
    homonym: str, intended: Reading, rivals: Iterable[Reading], prompt: str
) -> tuple[str, ...]:
    """A few words for each rival sense, none of which the picture needs.

    An encoder gives both senses one token, so the homonym would suppress the intended sense too:
    "construction crane" becomes "construction machine". Nor may "baseball" cost a prompt its
    stadium, so the prompt's words and those of the intended sense are left out.
    """
    asked_for = " ".join(part.text for part in split_prompt(prompt) if not _excludes(part))
    wanted = content_words(f"{asked_for} {intended.phrase} {short_name(homonym, intended).text}")
    kept = {form for word in (homonym, *wanted) for form in forms_of(word)} | _TOO_GENERAL
    return tuple(dict.fromkeys(filter(None, (_term(homonym, rival, kept) for rival in rivals))))


def merge_negative(given: str | None, terms: Iterable[str]) -> str | None:
    """The caller's negative prompt, unchanged, followed by the terms that it lacks."""
    present = {term.strip().casefold() for term in (given or "").split(",")}
    added = ", ".join(term for term in dict.fromkeys(terms) if term.casefold() not in present)
    if not added or not given or not given.strip():
        return added or given
    return f"{given}{'' if given.rstrip().endswith(',') else ','} {added}"


def excluded_words(prompt: str, negative_prompt: str | None) -> set[str]:
    """What the writer has ruled out, in the negative prompt, a negative section or `--no`."""
    texts = [part.text for part in split_prompt(prompt) if _excludes(part)]
    found = content_words(" ".join([negative_prompt or "", *texts]))
    return {form for word in found for form in forms_of(word)} - _TOO_GENERAL


def _excludes(part: Part) -> bool:
    return part.kind == "negative" or bool(
        part.kind == "flag" and re.match(r"\W+(no|neg|negative)\b", part.text)
    )


def _term(homonym: str, rival: Reading, kept: set[str]) -> str:
    name = short_name(homonym, rival)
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
