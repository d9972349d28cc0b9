"""Three ways to join a user's answers to their prompt."""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import TYPE_CHECKING

from onesense.core.errors import ItemError
from onesense.models.messages import Reply, Sampling
from onesense.prompts.rewording.contradictions import contradiction
from onesense.prompts.rewording.instructed import Instructed, first_acceptable
from onesense.prompts.rewording.words import added_appearance, keeps_answer, lost_much

if TYPE_CHECKING:
    from onesense.prompts.rewriter import Rewriter

DEFAULT_PARAPHRASER = "google/flan-t5-base"
MERGING = Instructed(
    "Rewrite the user's image prompt so that it includes their clarification. Keep their words,"
    " add nothing else, and reply with the new prompt alone.",
    (
        (
            "Prompt: a kiwi on a rock\nClarification: a brown flightless bird",
            "a kiwi, a brown flightless bird, standing on a rock",
        ),
        (
            "Prompt: a fox and a hare running\nClarification: the fox is not running",
            "a fox that is not running, beside a hare that is running",
        ),
        (
            "Prompt: the king greets the jester holding a lamp\n"
            "Clarification: the king is holding a lamp",
            "the king, who is holding a lamp, greets the jester",
        ),
    ),
    Sampling(temperature=0.7, top_p=0.9, max_tokens=160),
)

# Takes the prompt, the answers, a seed and the models. Raises ItemError if an answer gets lost.
Join = Callable[[str, Sequence[str], int, "Rewriter"], str]


def concatenate(prompt: str, answers: Sequence[str], *_: object) -> str:
    """A fragment gets the answer after a comma; a finished sentence is followed by another."""

    def append(text: str, answer: str) -> str:
        text = text.rstrip(" ,;")
        if text.endswith((".", "!", "?")):
            return f"{text} {answer[:1].upper()}{answer[1:]}"
        return f"{text}, {answer}"

    return reduce(append, answers, prompt)


def paraphrase(prompt: str, answers: Sequence[str], seed: int, rewriter: "Rewriter") -> str:
    replies = rewriter.paraphraser.paraphrases(concatenate(prompt, answers))
    return _first_faithful(replies, prompt, answers, "paraphrase")


def rewrite(prompt: str, answers: Sequence[str], seed: int, rewriter: "Rewriter") -> str:
    assert rewriter.spec.merging
    request = f"Prompt: {prompt}\nClarification: {'; '.join(answers)}"
    replies = rewriter.spec.merging.replies(request, seed, rewriter.language_model)
    return _first_faithful(replies, prompt, answers, "rewrite")


def _first_faithful(
    replies: Iterable[Reply], prompt: str, answers: Sequence[str], what: str
) -> str:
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
