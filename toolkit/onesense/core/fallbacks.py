"""Noting that a model could not be asked in the usual way, so that the result can say so."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_noted: ContextVar[set[str] | None] = ContextVar("fallbacks", default=None)


@contextmanager
def collecting_fallbacks() -> Iterator[set[str]]:
    """Fills with what is noted inside the block, by this thread or by work that it overlaps."""
    token = _noted.set(noted := set[str]())
    try:
        yield noted
    finally:
        _noted.reset(token)


def note_fallbacks(*fallbacks: str) -> None:
    if (noted := _noted.get()) is not None:
        noted.update(fallbacks)
