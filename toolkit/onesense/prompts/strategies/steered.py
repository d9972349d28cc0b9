"""The answer takes the word's place, and the rival senses join the negative prompt."""

from functools import partial

from onesense.prompts.strategies import replaced

ASKS_USER = True
NEEDS = ("clarifier",)

rewrite = partial(replaced.rewrite, steer=True)
