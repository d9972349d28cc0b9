"""The errors that users are meant to see."""

import difflib
from collections.abc import Iterable, Iterator


class OnesenseError(Exception):
    """Input, a setting or a service that the user can put right. The message names the cause."""


class ModelUnavailableError(OnesenseError):
    """A model's files cannot be found, downloaded or loaded."""


class ItemError(OnesenseError):
    """One prompt, image or verdict could not be made. A run records it and goes on."""


def causes(error: BaseException | None) -> Iterator[BaseException]:
    """An error and those that it was raised from."""
    while error:
        yield error
        error = error.__cause__


def one_line(said: object, limit: int = 400) -> str:
    """What a library or a server said, fit to be quoted in a message."""
    return "".join(filter(str.isprintable, " ".join(str(said).split())))[:limit]


def unknown(noun: str, name: str, known: Iterable[str]) -> OnesenseError:
    """An error for a name that does not exist, listing the choices or the nearest of them."""
    choices = list(known)
    if len(choices) <= 12:
        hint = f" Choose from: {', '.join(choices)}."
    elif nearest := difflib.get_close_matches(name, choices):
        hint = f" Did you mean: {', '.join(nearest)}?"
    else:
        hint = ""
    return OnesenseError(f"Unknown {noun} {name!r}.{hint}")
