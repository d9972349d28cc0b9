"""A language model rewrites the prompt into one scene, anew for each seed."""

from onesense.core.nouns import Case
from onesense.prompts.questions.users import User
from onesense.prompts.rewording.expansion import expand
from onesense.prompts.rewriter import Rewriter
from onesense.prompts.strategies import Rewrite

ASKS_USER = False
NEEDS = ("lm", "expansion")


def rewrite(case: Case, seed: int, user: User, rewriter: Rewriter) -> Rewrite:
    assert rewriter.spec.expansion
    # Translating comes second, so that the scene carries the sense across.
    scene = expand(case.text, seed, rewriter.language_model, rewriter.spec.expansion, case.language)
    return Rewrite(scene, language=case.language)
