"""What the strategies that ask the user have in common."""

from onesense.core.nouns import Case
from onesense.prompts.questions.answer_joins import Join
from onesense.prompts.questions.clarifying import answers_in, clarify_case
from onesense.prompts.questions.users import User
from onesense.prompts.rewriter import Rewriter
from onesense.prompts.strategies import Rewrite


def ask_and_join(join: Join, case: Case, seed: int, user: User, rewriter: Rewriter) -> Rewrite:
    """Where the user answers nothing, the prompt stays as it was."""
    text, dialogue = rewriter.in_english(case), clarify_case(case, user, rewriter)
    answers = answers_in(dialogue)
    return Rewrite(join(text, answers, seed, rewriter) if answers else text, dialogue)
