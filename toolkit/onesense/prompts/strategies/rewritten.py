"""A chat model works the user's answer into the prompt."""

from functools import partial

from onesense.prompts.questions import answer_joins
from onesense.prompts.strategies._answered import ask_and_join

ASKS_USER = True
NEEDS = ("clarifier", "lm", "merging")

rewrite = partial(ask_and_join, answer_joins.rewrite)
