"""What a visitor may ask for, and what they may be told."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager

from onesense.core import limits
from onesense.core.errors import ItemError, OnesenseError
from onesense.core.retries import may_pass

logger = logging.getLogger(__name__)

PROMPT_CHARACTERS = limits.PROMPT_CHARACTERS
ANSWER_CHARACTERS = 200
ANSWERS = 12
IMAGES = 4
PREVIEWS = 8
LARGEST_SEED = 2**31 - 1
UPLOAD_MEGABYTES = 8
UPLOAD_MEGAPIXELS = 25


class VisitorError(OnesenseError):
    """A message for visitors. It holds no path, address or token, and none of their text."""


class ServiceError(VisitorError):
    """The request was in order, and a model or a server failed."""


@contextmanager
def told_as(message: str, *, for_item: str | None = None) -> Iterator[None]:
    """Log whatever goes wrong inside, and raise `message` in its place.

    `for_item` is the message where the model worked, and its result is of no use.
    """
    try:
        yield
    except VisitorError:
        raise
    except Exception as error:  # Libraries raise anything, and one column must not end the others.
        is_useless = isinstance(error, ItemError) and not may_pass(error)
        message = for_item if for_item and is_useless else message
        logger.warning("%s (%s)", message, error, exc_info=not isinstance(error, OnesenseError))
        raise ServiceError(message) from error


def public_note(note: str) -> str:
    """What follows a note's first clause may quote a server."""
    return re.sub(r"(?s)[.:] .*", ".", note)


def checked_text(text: object, what: str, limit: int) -> str:
    return " ".join(_checked(text, what, limit).split())


def checked_prompt(text: object, what: str = "prompt") -> str:
    """Its spacing and lines stay, since a fix returns them byte for byte."""
    if not (prompt := _checked(text, what, PROMPT_CHARACTERS)).strip():
        raise VisitorError("Type a prompt first.")
    return prompt


def checked_answer(text: object) -> str:
    return checked_text(text, "answer", ANSWER_CHARACTERS)


def checked_list(given: object, what: str, each: str) -> list[str]:
    """Short texts, less the empty ones."""
    if not isinstance(given, list) or len(given) > ANSWERS:
        raise VisitorError(f"Give the {what} as a list of at most {ANSWERS}.")
    return list(filter(None, (checked_text(text, each, ANSWER_CHARACTERS) for text in given)))


def checked_seed(seed: object) -> int:
    return checked_number(seed, "seed", 0, LARGEST_SEED)


def _checked(text: object, what: str, limit: int) -> str:
    if not isinstance(text, str | None):
        raise VisitorError(f"The {what} must be text.")
    if text and len(text) > limit:
        raise VisitorError(f"The {what} has {len(text):,} characters, and the limit is {limit:,}.")
    # Lone surrogates and control characters break tokenizers and files further on.
    return re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ud800-\udfff]", " ", text or "")


def checked_number(value: object, what: str, least: int, most: int) -> int:
    if isinstance(value, int | float) and least <= value <= most and value == int(value):
        return int(value)
    raise VisitorError(f"The {what} must be a whole number from {least} to {most:,}.")
