"""Trying again, a few times, after a failure that may pass."""

import logging

from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_attempt

from onesense.core.hub_errors import HubBusyError

logger = logging.getLogger(__name__)

_ATTEMPTS = 4
_LONGEST_WAIT_SECONDS = 300  # The window of the Hub's limit on requests.


def retrying() -> Retrying:
    """The client retries file transfers itself, but not creating, settings or commits."""
    return Retrying(
        retry=retry_if_exception(_may_pass_soon),
        stop=stop_after_attempt(_ATTEMPTS),
        wait=_pause,
        before_sleep=_announce,
        reraise=True,
    )


def _may_pass_soon(error: BaseException) -> bool:
    return isinstance(error, HubBusyError) and (error.wait or 0) <= _LONGEST_WAIT_SECONDS


def _failure(state: RetryCallState) -> HubBusyError:
    error = state.outcome and state.outcome.exception()
    assert isinstance(error, HubBusyError)
    return error


def _pause(state: RetryCallState) -> float:
    asked = _failure(state).wait
    return 3.0 ** (state.attempt_number - 1) if asked is None else asked


def _announce(state: RetryCallState) -> None:
    cause = str(_failure(state)).split(". ")[0].rstrip(".")
    next_try = f"Try {state.attempt_number + 1} of {_ATTEMPTS}"
    logger.warning("%s. %s follows in %g s.", cause, next_try, state.upcoming_sleep)
