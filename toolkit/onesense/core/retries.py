"""The one policy for trying a request again: which failures, how often and after what pause."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar

import httpx2
import tenacity

from onesense.core.errors import causes
from onesense.core.hub_errors import asked_wait

logger = logging.getLogger(__name__)
Result = TypeVar("Result")
_LONGEST_WAIT = 300  # Seconds. It is the window of the Hub's limit on requests.
_NOTICEABLE_WAIT = 5
_BACKOFF = tenacity.wait_exponential(max=60) + tenacity.wait_random(0, 0.5)
_NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout, httpx2.ProxyError)


def was_turned_away(error: BaseException) -> bool:
    """The server did no work, so even a paid request can be sent again."""
    never_sent = any(isinstance(cause, _NEVER_SENT) for cause in causes(error))
    return never_sent or status_of(error) in (408, 429, 503, 529)


def may_pass(error: BaseException) -> bool:
    dropped = any(isinstance(cause, httpx2.TransportError) for cause in causes(error))
    return dropped or status_of(error) in (408, 429) or status_of(error) >= 500


class Retries:
    """Calls a function, and up to `count` more times while `is_worth_it` says so of its error.

    Threads may share one. A rate limit is waited out for as long as their other calls get through.
    """

    def __init__(self, count: int, is_worth_it: Callable[[BaseException], bool] = may_pass) -> None:
        self._count, self._is_worth_it, self._successes = count, is_worth_it, 0

    def __call__(self, do: Callable[..., Result], *arguments: Any) -> Result:
        seen, left = self._successes, self._count

        def is_spent(state: tenacity.RetryCallState) -> bool:
            nonlocal seen, left
            if status_of(_failure(state)) == 429 and self._successes > seen:
                seen, left = self._successes, self._count
            left -= 1
            return left < 0 or state.upcoming_sleep > _LONGEST_WAIT

        result = tenacity.Retrying(
            retry=tenacity.retry_if_exception(self._is_worth_it),
            stop=is_spent,
            wait=_pause,
            before_sleep=_announce,
            reraise=True,
        )(do, *arguments)
        self._successes += 1
        return result


def status_of(error: BaseException) -> int:
    """The HTTP status behind an error, or 0."""
    response = _response_of(error)
    return response.status_code if response else 0


def _response_of(error: BaseException) -> httpx2.Response | None:
    responses = (getattr(cause, "response", None) for cause in causes(error))
    return next((found for found in responses if isinstance(found, httpx2.Response)), None)


def _failure(state: tenacity.RetryCallState) -> BaseException:
    error = state.outcome and state.outcome.exception()
    assert error
    return error


def _pause(state: tenacity.RetryCallState) -> float:
    response = _response_of(_failure(state))
    asked = asked_wait(response) if response else None
    return _BACKOFF(state) if asked is None else asked


def _announce(state: tenacity.RetryCallState) -> None:
    if state.upcoming_sleep >= _NOTICEABLE_WAIT:
        logger.warning("The server is busy. The next try is in %.0f s.", state.upcoming_sleep)
