"""How the page's events share the server."""

from typing import Any

QUEUE_LENGTH = 20
AT_ONCE = 2
# Work that runs a model waits in the bounded queue, two visitors at a time.
SLOW: dict[str, Any] = {"concurrency_id": "models", "concurrency_limit": AT_ONCE}
PAGE: dict[str, Any] = {"api_visibility": "private", "show_progress": "hidden"}
# Work of a few milliseconds goes past the queue, so detection answers while that is full.
QUICK: dict[str, Any] = PAGE | {"queue": False}
