"""A chat model works the user's answer into the prompt."""

from collections.abc import Sequence
from functools import partial

from onesense.models.messages import Sampling
from onesense.prompts.rewording.instructed import Instructed
from onesense.prompts.rewriter import Rewriter
from onesense.prompts.strategies._answered import ask_and_join, first_faithful

ASKS_USER = True
NEEDS = ("clarifier", "lm", "merging")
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


def join(prompt: str, answers: Sequence[str], seed: int, rewriter: Rewriter) -> str:
    assert rewriter.spec.merging
    request = f"Prompt: {prompt}\nClarification: {'; '.join(answers)}"
    replies = rewriter.spec.merging.replies(request, seed, rewriter.language_model)
    return first_faithful(replies, prompt, answers, "rewrite")


rewrite = partial(ask_and_join, join)
