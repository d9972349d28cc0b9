"""Reading, translating and rewriting a visitor's prompt."""

from collections.abc import Sequence
from functools import cache

from onesense.benchmarks import load_benchmark
from onesense.core.errors import OnesenseError
from onesense.core.nouns import Case
from onesense.demo.backend import Backend
from onesense.demo.visitors import VisitorError, checked_prompt, told_as
from onesense.detection import Findings, examine
from onesense.prompts.questions.users import AnsweredUser
from onesense.prompts.rewriting_options import needed_parts
from onesense.prompts.strategies import strategy_named

_SERVER_FAILED = "The language model or its server failed. Try again later, or tell its operator."
_NO_SCENE = "The language model wrote no usable scene. Try another seed."
_MEANING_LOST = "The rewording did not keep your meaning."


def read_prompt(backend: Backend, prompt: str) -> Findings:
    prompt, detection = checked_prompt(prompt), backend.setup.detection
    if detection.detector == "lm":
        with told_as("Not read: the language model failed or gave no usable reply."):
            return examine(prompt, detection, backend.runtime)
    try:
        return examine(prompt, detection, backend.runtime)
    except OnesenseError as error:
        raise VisitorError("Not read: detection reads English, and this is not.") from error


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


def expand(backend: Backend, prompt: str, seed: int, *, russian: bool = False) -> str:
    scene = rewrite(backend, "expanded", prompt, seed, language="ru" if russian else "en")
    return from_russian(backend, scene) if russian else scene


def rewrite(
    backend: Backend,
    name: str,
    text: str,
    seed: int,
    answers: Sequence[str] = (),
    language: str = "en",
) -> str:
    strategy, case = strategy_named(name), Case(text, text, "prompt", (), language=language)
    rewriter = backend.rewriter(*sorted(needed_parts(strategy.NEEDS, None, [case])))
    with told_as(_SERVER_FAILED, for_item=_NO_SCENE if name == "expanded" else _MEANING_LOST):
        return strategy.rewrite(case, seed, AnsweredUser(answers), rewriter).text
