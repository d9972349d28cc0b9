"""The user's answer is appended to the prompt."""

from functools import partial

from onesense.prompts.questions import answer_joins
from onesense.prompts.strategies._answered import ask_and_join

ASKS_USER = True
NEEDS = ("clarifier",)

rewrite = partial(ask_and_join, answer_joins.concatenate)
