"""Running users' code in a stage: a fault costs one item, and broken code stops early."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import TypeVar

from onesense.core.errors import ItemError, OnesenseError
from onesense.core.runtime import Runtime
from onesense.core.user_code import failing_one_item, importing
from onesense.models.cache import ModelCache
from onesense.runs.identity import Part

FAILURES_TO_STOP = 10
Item = TypeVar("Item")
Made = TypeVar("Made")


class KeepsFailingError(OnesenseError):
    """Users' code has failed on item after item."""

    part: Part


class Supervisor:
    """Watches one model, judge or strategy through one command. Built-in ones are left alone."""

    def __init__(
        self, part: Part, runtime: Runtime, is_users: bool = False, has_worked: bool = True
    ) -> None:
        self.part, self._is_users, self._failures = part, is_users, 0
        # Code that has never worked was broken, so its failures say nothing of their items.
        self.retries_failures = runtime.retry_failed or (is_users and not has_worked)
        # Items that are tried again may well all fail again, and must not hide those behind them.
        self._may_stop = is_users and not (has_worked and runtime.retry_failed)

    def load(self, loader: Callable[[], Made], kept: ModelCache | None = None) -> Made:
        with importing(f"the {self.part}") if self._is_users else nullcontext():
            return (kept or ModelCache()).get(self.part, loader)

    def working(self) -> AbstractContextManager[None]:
        return failing_one_item() if self._is_users else nullcontext()

    def attempt(
        self, do: Callable[[list[Item]], list[Made]], batch: list[Item]
    ) -> list[Made | str]:
        """What each item gives, or its error. One bad item must not cost its batch."""
        try:
            with self.working():
                return [made for _, made in zip(batch, do(batch), strict=True)]
        except ItemError as error:
            return [self.attempt(do, [i])[0] for i in batch] if len(batch) > 1 else [str(error)]

    def count(self, error: str | None) -> None:
        self._may_stop &= error is not None
        self._failures += 1
        if self._may_stop and self._failures == FAILURES_TO_STOP:
            stop = KeepsFailingError(
                f"The {self.part} failed on each of its first {FAILURES_TO_STOP} items, so the"
                f" command stops. The last error: {error}"
            )
            stop.part = self.part
            raise stop
