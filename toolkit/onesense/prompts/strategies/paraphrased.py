"""A sequence-to-sequence model paraphrases the prompt with the user's answer appended."""

from collections.abc import Sequence
from functools import partial

from onesense.prompts.rewriter import Rewriter
from onesense.prompts.strategies._answered import ask_and_join, concatenate, first_faithful

ASKS_USER = True
NEEDS = ("clarifier", "paraphraser")


def join(prompt: str, answers: Sequence[str], seed: int, rewriter: Rewriter) -> str:
    replies = rewriter.paraphraser.paraphrases(concatenate(prompt, answers))
    return first_faithful(replies, prompt, answers, "paraphrase")


rewrite = partial(ask_and_join, join)
