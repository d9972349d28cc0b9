"""What a visitor is asked about their prompt, and what their replies add to it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby

from onesense.benchmarks import load_benchmark
from onesense.benchmarks.own_prompts import own_case, stated_case
from onesense.core.errors import OnesenseError
from onesense.core.inventory import inventory
from onesense.core.nouns import Case, Reading
from onesense.demo.backend import Backend
from onesense.demo.visitors import VisitorError, checked_prompt, told_as
from onesense.detection import Ambiguity, detect, detect_if_readable
from onesense.prompts.users import typed_answer
from onesense.prompts.words import plain_words


@dataclass(frozen=True)
class Question:
    """`options` pairs each label with the text that it adds to the prompt, which may be none."""

    text: str
    options: tuple[tuple[str, str], ...]


def ambiguities(prompt: str) -> list[Ambiguity]:
    text = checked_prompt(prompt)
    try:
        return detect(text)
    except OnesenseError as error:
        raise VisitorError(
            "Detection reads English, and this prompt has no English words."
        ) from error


def questions_about(found: Ambiguity, *, yes_or_no: bool) -> Iterator[Question]:
    """A choice between setups, or the yes/no questions that tell them apart."""
    for _, group in groupby(found.readings, lambda reading: reading.group):
        readings = list(group)
        setups = tuple((reading.phrase, reading.phrase) for reading in readings)
        if found.kind == "identity":  # Always a choice: a "no" would pick someone's looks.
            yield Question(f"How should “{found.span}” look?", setups)
        elif not yes_or_no:
            about = f"Which “{found.span}”" if found.kind == "lexical" else "Which"
            yield Question(f"{about} do you mean?", setups)
        else:
            for reading in readings[:1] if len(readings) == 2 else readings:
                options = (("Yes", reading.phrase), ("No", _otherwise(reading, readings)))
                yield Question(reading.question, options)


def settled_answer(prompt: str, typed: str) -> str:
    """What a reply adds. A bare yes or no answers the first question that is not about identity."""
    if not (typed := typed.strip()) or typed_answer("", typed).answer:
        return typed
    for found in detect_if_readable(prompt):
        if found.kind != "identity":
            first = found.readings[0]
            turn = typed_answer(first.question, typed)
            if turn.yes is not None:
                return first.phrase if turn.yes else _otherwise(first, list(found.readings))
    return ""


def _otherwise(denied: Reading, readings: list[Reading]) -> str:
    """The one rival, if there is only one. Naming what is not wanted would get it drawn."""
    rivals = [r for r in readings if r.group == denied.group and r != denied]
    return rivals[0].phrase if len(rivals) == 1 else ""


def case_to_judge(english: str, answers: tuple[str, ...], known: Case | None = None) -> Case:
    """The prompt's readings, with those that the answers name as meant.

    A person's looks are judged only where the visitor has chosen them.
    """
    case = known or own_case(english, inventory())
    said = [plain_words(answer) for answer in answers]
    meant = tuple(r.id for r in case.readings if plain_words(r.phrase) in said)
    readings = tuple(r for r in case.readings if r.kind != "identity" or r.id in meant)
    if not readings:
        return stated_case(english)
    return replace(case, readings=readings, meant=meant or case.meant)


def from_russian(backend: Backend, text: str) -> str:
    if known := russian_case(text):
        assert known.translation
        return known.translation
    translate = backend.rewriter("translator").translate
    with told_as("The translator gave no usable English for this text."):
        return translate(text, "ru")


def russian_case(text: str) -> Case | None:
    """A word of the Russian benchmark, whose translation is known without a model."""
    return _russian_words().get(text.casefold())


@cache
def _russian_words() -> dict[str, Case]:
    return {case.text: case for case in load_benchmark("russian").cases}
