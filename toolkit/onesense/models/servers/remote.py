"""What every call to a server needs: a deadline, a size limit, and a limit on failing."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from contextvars import ContextVar
from time import monotonic
from typing import Any

import httpx2

from onesense.core.errors import ItemError, OnesenseError

LARGEST_REPLY = 128 * 2**20
NOT_REPEATED = "it may be billed, so it was not repeated"
_FAILURES_IN_A_ROW = 10
_A_YEAR = 365 * 24 * 3600.0  # A socket cannot wait for `--timeout inf`.
_DEADLINE: ContextVar[float | None] = ContextVar("deadline", default=None)


class RefusalError(ItemError):
    """The server works, and will not take this one item."""


@contextmanager
def within(seconds: float, client: httpx2.Client) -> Iterator[None]:
    """Ends this thread's requests through `client` with a ReadTimeout once `seconds` have passed.

    A client's own time-out limits only the wait for each next byte.
    """
    if _keep_deadline not in client.event_hooks["request"]:
        client.event_hooks["request"].append(_keep_deadline)
    outer = _DEADLINE.set(monotonic() + min(seconds, _A_YEAR))
    try:
        yield
    except (httpx2.ReadTimeout, httpx2.WriteTimeout) as error:
        cause = f"no whole reply came in {seconds:g} seconds (--timeout)"
        raise httpx2.ReadTimeout(cause) from error
    finally:
        _DEADLINE.reset(outer)


def _seconds_left() -> float | None:
    if (deadline := _DEADLINE.get()) is None:
        return None
    if (left := deadline - monotonic()) <= 0:
        raise httpx2.ReadTimeout("the deadline has passed")
    return left


def _keep_deadline(request: httpx2.Request) -> None:
    if left := _seconds_left():
        # Connecting gives up first, since a request that was never sent is safe to repeat.
        timeout = httpx2.Timeout(left, connect=left / 2).as_dict()
        request.extensions = {**request.extensions, "timeout": timeout, "trace": _bound_reads}


def _bound_reads(event: str, about: dict[str, Any]) -> None:
    if event.endswith(("connect_tcp.complete", "start_tls.complete")):
        connection = about["return_value"]
        read = connection.read
        connection.read = lambda size, timeout=None: read(size, _seconds_left() or timeout)


class BoundedClient(httpx2.Client):
    """Reads each reply whole, within `seconds` and `LARGEST_REPLY`."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        limits = httpx2.Limits(max_connections=None)  # --concurrency is the limit.
        super().__init__(limits=limits, follow_redirects=True)

    def send(self, request: httpx2.Request, **options: object) -> httpx2.Response:
        content = bytearray()
        with within(self._seconds, self), closing(super().send(request, stream=True)) as response:
            for chunk in response.iter_bytes():
                content += chunk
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
