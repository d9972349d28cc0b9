"""What every call to a server needs: a deadline, a size limit, and a limit on failing."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager
from time import monotonic
from typing import TypeVar

import httpx2
import tenacity

from onesense.core.errors import ItemError, OnesenseError

Result = TypeVar("Result")
LARGEST_REPLY = 128 * 2**20
_FAILURES_IN_A_ROW = 10
_LONGEST_WAIT = 60.0


class RefusalError(ItemError):
    """The server works, and will not take this one item."""


def within(seconds: float, do: Callable[[], Result]) -> Result:
    """TimeoutError after `seconds`. HTTP clients limit only the wait for each next byte."""
    outcome: Future[Result] = Future()

    def work() -> None:
        try:
            outcome.set_result(do())
        except BaseException as error:
            outcome.set_exception(error)

    worker = threading.Thread(target=work, daemon=True)
    worker.start()
    worker.join(min(seconds, threading.TIMEOUT_MAX))
    if not outcome.done():
        raise TimeoutError(f"no whole reply came in {seconds:g} seconds (--timeout)")
    return outcome.result()


def retrying(retries: int) -> tenacity.Retrying:
    """For clients that make one try only: repeats what may pass, and honours Retry-After."""
    return tenacity.Retrying(
        retry=tenacity.retry_if_exception(_may_pass),
        stop=tenacity.stop_after_attempt(retries + 1),
        wait=_wait,
        reraise=True,
    )


def status_of(error: BaseException) -> int:
    return getattr(getattr(error, "response", None), "status_code", 0)


def _may_pass(error: BaseException) -> bool:
    dropped = isinstance(error, httpx2.TransportError | TimeoutError)
    return dropped or status_of(error) == 429 or status_of(error) >= 500


def _wait(state: tenacity.RetryCallState) -> float:
    response = getattr(state.outcome and state.outcome.exception(), "response", None)
    asked = response.headers.get("retry-after", "") if response is not None else ""
    return min(float(asked) if asked.isdecimal() else 2.0**state.attempt_number, _LONGEST_WAIT)


class BoundedClient(httpx2.Client):
    """Reads each reply whole, within `seconds` and `LARGEST_REPLY`."""

    def __init__(self, seconds: float, *, repeat_slow_requests: bool = True) -> None:
        self._seconds, self._repeat = min(seconds, threading.TIMEOUT_MAX), repeat_slow_requests
        # Connecting gives up first, since a request that was never sent is safe to repeat.
        timeout = httpx2.Timeout(self._seconds, connect=self._seconds / 2)
        limits = httpx2.Limits(max_connections=None)  # --concurrency is the limit.
        super().__init__(timeout=timeout, limits=limits, follow_redirects=True)

    def send(self, request: httpx2.Request, **options: object) -> httpx2.Response:
        deadline = monotonic() + self._seconds
        try:
            return within(self._seconds, lambda: self._receive(request, deadline))
        except (TimeoutError, httpx2.ReadTimeout) as error:
            cause = f"no whole reply came in {self._seconds:g} seconds (--timeout)"
            if self._repeat:
                raise httpx2.ReadTimeout(cause, request=request) from error
            raise ItemError(f"{cause}; it may be billed, so it was not repeated") from error

    def _receive(self, request: httpx2.Request, deadline: float) -> httpx2.Response:
        content = bytearray()
        with closing(super().send(request, stream=True)) as response:
            for chunk in response.iter_bytes():
                content += chunk
                if monotonic() > deadline:
                    raise TimeoutError
                if len(content) > LARGEST_REPLY:
                    raise ItemError(f"the reply is past the limit of {LARGEST_REPLY:,} bytes")
        response.headers.pop("content-encoding", None)  # The content is decoded already.
        return httpx2.Response(
            response.status_code, headers=response.headers, content=bytes(content), request=request
        )


class FailureStreak:
    """Stops a command whose every request fails, before it has failed, or paid, for them all."""

    def __init__(self, who: str) -> None:
        self._who, self._length = who, 0

    @contextmanager
    def counting(self) -> Iterator[None]:
        try:
            yield
        except RefusalError:  # A filter may well refuse every seed of one word.
            raise
        except ItemError as error:
            self._length += 1
            if self._length >= _FAILURES_IN_A_ROW:
                raise OnesenseError(
                    f"{self._who} failed {_FAILURES_IN_A_ROW} requests in a row: {error}"
                    "\nOnce that is put right, --retry-failed makes the failed ones again."
                ) from error
            raise
        self._length = 0
