"""How the page's events share the server."""

from collections.abc import Callable, Iterator
from itertools import takewhile
from typing import Any

import gradio as gr

QUEUE_LENGTH = 20
AT_ONCE = 2
# Work that runs a model waits in the bounded queue, two visitors at a time.
SLOW: dict[str, Any] = {"concurrency_id": "models", "concurrency_limit": AT_ONCE}
PAGE: dict[str, Any] = {"api_visibility": "private", "show_progress": "hidden"}
# Work of a few milliseconds goes past the queue, so detection answers while that is full.
QUICK: dict[str, Any] = PAGE | {"queue": False}
# Of the events that come while one is being answered, Gradio would keep none.
LATEST: dict[str, Any] = {"trigger_mode": "always_last"}
EVERY: dict[str, Any] = {"trigger_mode": "multiple"}


def while_newest(updates: Iterator[Any], is_newest: Callable[[], bool]) -> Iterator[Any]:
    """A request's updates, until the page makes a newer one."""
    if is_newest():
        yield from takewhile(lambda _: is_newest(), updates)
    # Gradio sends the last update once more at the end, over those of any newer request.
    yield gr.skip()
