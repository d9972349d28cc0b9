"""Keeping loaded models, so that each loads once and goes when its cache does."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

Loaded = TypeVar("Loaded")
# transformers changes process-wide state while it loads, so all loads take turns.
_LOADING = threading.RLock()


class ModelCache:
    def __init__(self, most: int | None = None) -> None:
        self._most, self._loaded = most, dict[Hashable, Any]()

    def get(self, key: Hashable, load: Callable[[], Loaded]) -> Loaded:
        """A failure is not kept, so the next request tries again."""
        if (found := self.peek(key)) is None:
            with _LOADING:
                if (found := self.peek(key)) is None:
                    if len(self._loaded) == self._most:
                        del self._loaded[next(iter(self._loaded))]
                    found = self._loaded[key] = load()
        return found

    def peek(self, key: Hashable) -> Any:
        """What is loaded already, or None. Never waits."""
        return self._loaded.get(key)


# For work outside a run, where one call after another wants the same models.
PROCESS_MODELS = ModelCache(most=8)
