"""What a visitor may ask for, and what they may be told."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager

from onesense.core.errors import OnesenseError

logger = logging.getLogger(__name__)

PROMPT_CHARACTERS = 300
ANSWER_CHARACTERS = 200
ANSWERS = 12
IMAGES = 4
LARGEST_SEED = 2**31 - 1
UPLOAD_MEGABYTES = 8
UPLOAD_MEGAPIXELS = 25


class VisitorError(OnesenseError):
    """A message for visitors. It holds no path, address or token, and none of their text."""


@contextmanager
def told_as(message: str) -> Iterator[None]:
    """Log whatever goes wrong inside, and raise `message` in its place."""
    try:
        yield
    except VisitorError:
        raise
    except Exception as error:  # Libraries raise anything, and one column must not end the others.
        logger.warning("%s (%s)", message, error, exc_info=not isinstance(error, OnesenseError))
        raise VisitorError(message) from error


def checked_text(text: object, what: str, limit: int) -> str:
    if not isinstance(text, str | None):
        raise VisitorError(f"The {what} must be text.")
    if text and len(text) > limit:
        raise VisitorError(f"The {what} has {len(text):,} characters, and the limit is {limit}.")
    # Lone surrogates and control characters break tokenizers and files further on.
    return " ".join(re.sub(r"[\x00-\x1f\x7f\ud800-\udfff]", " ", text or "").split())


def checked_prompt(text: object) -> str:
    if prompt := checked_text(text, "prompt", PROMPT_CHARACTERS):
        return prompt
    raise VisitorError("Type a prompt first.")


def checked_number(value: object, what: str, least: int, most: int) -> int:
    if isinstance(value, int | float) and least <= value <= most and value == int(value):
        return int(value)
    raise VisitorError(f"The {what} must be a whole number from {least} to {most:,}.")
