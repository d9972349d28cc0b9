"""Running users' code in a stage: a fault costs one item, and broken code stops early."""

from contextlib import AbstractContextManager, nullcontext

from onesense.core.errors import OnesenseError
from onesense.core.runtime import Runtime
from onesense.core.user_code import failing_one_item, importing

FAILURES_TO_STOP = 10


class KeepsFailingError(OnesenseError):
    """Users' code has failed on item after item."""

    def __init__(self, message: str, what: str = "") -> None:
        super().__init__(message)
        self.what = what


class Supervisor:
    """Watches one model, judge or strategy through one command. Built-in ones are left alone."""

    def __init__(self, what: str, runtime: Runtime, *, is_users: bool, has_worked: bool) -> None:
        self._what, self._is_users, self._has_worked = what, is_users, has_worked
        self._retry_failed = runtime.retry_failed
        # Items that are tried again may well all fail again, and must not hide those behind them.
        self._may_stop = is_users and not (has_worked and runtime.retry_failed)
        self._failures = 0

    @property
    def retries_failures(self) -> bool:
        """Code that has never worked was broken, so its failures say nothing of their items."""
        return self._retry_failed or (self._is_users and not self._has_worked)

    def loading(self) -> AbstractContextManager[None]:
        return importing(f"the {self._what}") if self._is_users else nullcontext()

    def working(self) -> AbstractContextManager[None]:
        return failing_one_item() if self._is_users else nullcontext()

    def count(self, error: str | None) -> None:
        self._may_stop &= error is not None
        self._failures += 1
        if self._may_stop and self._failures == FAILURES_TO_STOP:
            raise KeepsFailingError(
                f"The {self._what} failed on each of its first {FAILURES_TO_STOP} items, so the"
                f" command stops. The last error: {error}",
                self._what,
            )
