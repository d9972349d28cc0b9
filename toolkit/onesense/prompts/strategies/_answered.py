"""What the strategies that join the user's answers to the whole prompt have in common."""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce

from onesense.core.errors import ItemError
from onesense.core.nouns import Case
from onesense.models.messages import Reply
from onesense.prompts.questions.clarifying import answers_in, clarify_case
from onesense.prompts.questions.users import User
from onesense.prompts.rewording.contradictions import contradiction
from onesense.prompts.rewording.instructed import first_acceptable
from onesense.prompts.rewording.words import added_appearance, keeps_answer, lost_much
from onesense.prompts.rewriter import Rewriter
from onesense.prompts.strategies import Rewrite

# Takes the prompt, the answers, a seed and the models. Raises ItemError if an answer gets lost.
Join = Callable[[str, Sequence[str], int, Rewriter], str]


def ask_and_join(join: Join, case: Case, seed: int, user: User, rewriter: Rewriter) -> Rewrite:
    """Where the user answers nothing, the prompt stays as it was."""
    text, dialogue = rewriter.in_english(case), clarify_case(case, user, rewriter)
    answers = answers_in(dialogue)
    return Rewrite(join(text, answers, seed, rewriter) if answers else text, dialogue)


def concatenate(prompt: str, answers: Sequence[str], *_: object) -> str:
    """A fragment gets the answer after a comma; a finished sentence is followed by another."""

    def append(text: str, answer: str) -> str:
        text = text.rstrip(" ,;")
        if text.endswith((".", "!", "?")):
            return f"{text} {answer[:1].upper()}{answer[1:]}"
        return f"{text}, {answer}"

    return reduce(append, answers, prompt)


def first_faithful(replies: Iterable[Reply], prompt: str, answers: Sequence[str], what: str) -> str:
    whole = concatenate(prompt, answers)

    def check(text: str) -> None:
        for index, answer in enumerate(answers):
            rest = concatenate(prompt, [*answers[:index], *answers[index + 1 :]])
            if not keeps_answer(rest, answer, text):
                raise ItemError("the reply dropped the user's answer")
        if lost_much(prompt, text):
            raise ItemError("the reply dropped much of the prompt")
        if cause := contradiction(whole, text):
            raise ItemError(cause)
        if added := added_appearance(whole, text):
            raise ItemError(f"the reply chose a person's appearance ({added[0]})")

    return first_acceptable(replies, whole, check, what)
