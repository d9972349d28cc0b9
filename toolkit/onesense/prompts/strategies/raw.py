"""The prompt as given, translated if it is not in English."""

from onesense.core.nouns import Case
from onesense.prompts.questions.users import User
from onesense.prompts.rewriter import Rewriter
from onesense.prompts.strategies import Rewrite


def rewrite(case: Case, seed: int, user: User, rewriter: Rewriter) -> Rewrite:
    return Rewrite(rewriter.in_english(case))
