"""The user's answer takes the place of the ambiguous word."""

from functools import partial

from onesense.prompts.strategies._in_place import ask_and_replace

ASKS_USER = True
NEEDS = ("clarifier",)

rewrite = partial(ask_and_replace, False)
