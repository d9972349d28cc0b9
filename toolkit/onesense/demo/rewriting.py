"""The strategies, run on a visitor's prompt."""

from collections.abc import Sequence

from onesense.core.nouns import Case
from onesense.demo.backend import Backend
from onesense.demo.questions import from_russian
from onesense.demo.visitors import told_as
from onesense.prompts.questions.users import AnsweredUser
from onesense.prompts.rewriting_options import needed_parts
from onesense.prompts.strategies import strategy_named

_SERVER_FAILED = "The language model or its server failed. Try again later, or tell its operator."


def expand(backend: Backend, prompt: str, seed: int, *, russian: bool = False) -> str:
    case = Case(prompt, prompt, "prompt", (), language="ru" if russian else "en")
    unusable = "The language model wrote no usable scene. Try another seed."
    scene = _rewrite(backend, "expanded", case, seed, (), unusable)
    return from_russian(backend, scene) if russian else scene


def work_in(
    backend: Backend, strategy: str, english: str, answers: Sequence[str], seed: int
) -> str:
    case = Case(english, english, "prompt", ())
    unusable = "The rewording did not keep your meaning."
    return _rewrite(backend, strategy, case, seed, answers, unusable)


def _rewrite(
    backend: Backend, name: str, case: Case, seed: int, answers: Sequence[str], unusable: str
) -> str:
    strategy = strategy_named(name)
    rewriter = backend.rewriter(*sorted(needed_parts(strategy.NEEDS, None, [case])))
    with told_as(_SERVER_FAILED, for_item=unusable):
        return strategy.rewrite(case, seed, AnsweredUser(answers), rewriter).text
