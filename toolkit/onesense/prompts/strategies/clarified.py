"""The user's answer is appended to the prompt."""

from functools import partial

from onesense.prompts.strategies._answered import ask_and_join, concatenate

ASKS_USER = True
NEEDS = ("clarifier",)

rewrite = partial(ask_and_join, concatenate)
