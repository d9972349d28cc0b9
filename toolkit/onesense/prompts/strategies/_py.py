"""A user's function as a strategy."""

from onesense.core.errors import ItemError
from onesense.core.nouns import Case
from onesense.core.user_code import load_function
from onesense.prompts.questions.users import User
from onesense.prompts.rewriter import Rewriter
from onesense.prompts.strategies import Rewrite


class FunctionStrategy:
    def __init__(self, reference: str) -> None:
        self._rewrite = load_function(reference, "prompt", "seed")

    def rewrite(self, case: Case, seed: int, user: User, rewriter: Rewriter) -> Rewrite:
        text = self._rewrite(rewriter.in_english(case), seed)
        if not isinstance(text, str):
            raise ItemError(f"the function returned {type(text).__name__}, not text")
        return Rewrite(text)
