"""What a visitor is asked about their prompt."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import groupby

from onesense.benchmarks import load_benchmark
from onesense.core.errors import OnesenseError
from onesense.core.nouns import Case
from onesense.demo.backend import Backend
from onesense.demo.replies import denial_of
from onesense.demo.visitors import VisitorError, checked_prompt, told_as
from onesense.detection import Ambiguity, Findings, examine


@dataclass(frozen=True)
class Question:
    """`options` pairs each label with the text that it adds to the prompt, which may be none.

    Only one reading of a `group` can be meant.
    """

    text: str
    group: str
    options: tuple[tuple[str, str], ...]


def read_prompt(backend: Backend, prompt: str) -> Findings:
    prompt, detection = checked_prompt(prompt), backend.setup.detection
    if detection.detector == "lm":
        with told_as("Not read: the language model failed or gave no usable reply."):
            return examine(prompt, detection, backend.runtime)
    try:
        return examine(prompt, detection, backend.runtime)
    except OnesenseError as error:
        raise VisitorError("Not read: detection reads English, and this is not.") from error


def questions_about(found: Ambiguity, *, yes_or_no: bool) -> Iterator[Question]:
    """A choice between setups, or the yes/no questions that tell them apart."""
    for group, members in groupby(found.readings, lambda reading: reading.group):
        readings = list(members)
        setups = tuple((reading.phrase, reading.phrase) for reading in readings)
        if found.kind == "identity":  # Always a choice: a "no" would pick someone's looks.
            yield Question(f"How should “{found.span}” look?", group, setups)
        elif not yes_or_no:
            about = f"Which “{found.span}”" if found.kind == "lexical" else "Which"
            yield Question(f"{about} do you mean?", group, setups)
        else:
            for reading in readings[:1] if len(readings) == 2 else readings:
                options = (("Yes", reading.phrase), ("No", denial_of(reading, readings)))
                yield Question(reading.question, group, options)


def from_russian(backend: Backend, text: str) -> str:
    if known := russian_case(text):
        assert known.translation
        return known.translation
    translate = backend.rewriter("translator").translate
    with told_as("Not read: the translator gave no usable English for this text."):
        return translate(text, "ru")


def russian_case(text: str) -> Case | None:
    """A word of the Russian benchmark, whose translation is known without a model."""
    return _russian_words().get(text.casefold())


@cache
def _russian_words() -> dict[str, Case]:
    return {case.text: case for case in load_benchmark("russian").cases}
