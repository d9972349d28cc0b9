"""What an image of a prompt must show, and must not."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from onesense.core.nouns import Case, Reading
from onesense.core.runtime import Runtime
from onesense.detection import homonym_senses, homonyms_in
from onesense.judges import UNWANTED

_ARTICLE = re.compile(r"(?:an?|the|some|any) ", re.IGNORECASE)
_FRAMING = r"(?:(?:an? )?(?:photo|photograph|picture|image) of )?(?:(?:an?|the|some) )?"


@dataclass(frozen=True)
class Expectation:
    """An image follows its prompt where it shows any of the readings that are `wanted`."""

    case: Case
    wanted: tuple[str, ...]
    ruled_out: frozenset[str] = frozenset()
    notes: tuple[str, ...] = ()


def expectations(
    prompts: Iterable[str], avoid: Sequence[str], vocabulary: object, runtime: Runtime
) -> dict[str, Expectation]:
    return {prompt: _expectation(prompt, avoid) for prompt in dict.fromkeys(prompts)}


def _expectation(prompt: str, avoid: Sequence[str]) -> Expectation:
    words = list(dict.fromkeys(mention.word for mention in homonyms_in(prompt) if mention.open))
    senses = [
        replace(sense, id=sense.id if len(words) == 1 else f"{word}.{sense.id}", group=word)
        for word in words
        for sense in homonym_senses(word)
    ]
    unwanted = map(_unwanted, dict.fromkeys(" ".join(thing.split()) for thing in avoid))
    whole = [] if words and _is_all_of(prompt, words[0]) else [_statement(prompt)]
    case = Case(prompt, prompt, "prompt", (*whole, *senses, *unwanted))
    return Expectation(case, tuple(reading.id for reading in whole or senses))


def _is_all_of(prompt: str, word: str) -> bool:
    return bool(re.fullmatch(rf"\W*{_FRAMING}{re.escape(word)}\W*", prompt, re.IGNORECASE))


def _statement(prompt: str) -> Reading:
    return Reading("stated", "stated", "stated", prompt, f'Does the image show "{prompt}"?', prompt)


def _unwanted(thing: str) -> Reading:
    question = f"Is there {thing if _ARTICLE.match(thing) else f'any {thing}'} in the picture?"
    name = f"{UNWANTED}: {thing}"
    return Reading(name, "stated", UNWANTED, name, question, thing)
