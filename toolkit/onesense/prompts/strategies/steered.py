"""The answer takes the word's place, and the rival senses join the negative prompt."""

from functools import partial

from onesense.prompts.strategies._in_place import ask_and_replace

ASKS_USER = True
NEEDS = ("clarifier",)

rewrite = partial(ask_and_replace, True)
