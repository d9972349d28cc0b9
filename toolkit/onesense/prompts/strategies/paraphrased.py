"""A sequence-to-sequence model paraphrases the prompt with the user's answer appended."""

from functools import partial

from onesense.prompts.questions import answer_joins
from onesense.prompts.strategies._answered import ask_and_join

ASKS_USER = True
NEEDS = ("clarifier", "paraphraser")

rewrite = partial(ask_and_join, answer_joins.paraphrase)
