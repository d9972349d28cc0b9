"""What went wrong between us and a repository on the Hub, in words that a user can act on."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

import httpx2
from huggingface_hub import errors, get_token
from huggingface_hub.utils import parse_ratelimit_headers

from onesense.core.errors import OnesenseError, one_line

_PASSING_STATUSES = (408, 500, 502, 503, 504)


class HubBusyError(OnesenseError):
    """A failure that may pass."""


def require_token(action: str) -> None:
    if not get_token():
        raise OnesenseError(
            f"{action} needs a token with write access. Run `hf auth login` or set HF_TOKEN."
        )


@contextmanager
def explained(repo: str, noun: str = "dataset", *, writing: bool = False) -> Iterator[None]:
    """The client's own messages hold addresses and cache paths, and a reader's may reach a page.

    So only a writer is told what the client or the Hub said.
    """
    try:
        yield
    except errors.HFValidationError as error:
        raise OnesenseError(f"{repo!r} is not a {noun} id such as owner/name.") from error
    except (httpx2.HTTPError, OSError, RuntimeError, ValueError) as error:
        raise _explain(error, f"{noun} {repo}", writing) from error


def _explain(error: BaseException, subject: str, writing: bool) -> OnesenseError:
    if isinstance(error, RuntimeError) and error.__cause__:  # The client wraps a file's failure.
        error = error.__cause__
    if isinstance(error, errors.HfHubHTTPError):
        return _explain_answer(error, subject, writing)
    if isinstance(error, errors.OfflineModeIsEnabled):
        return OnesenseError(f"Cannot reach the {subject} while HF_HUB_OFFLINE is set.")
    is_local = isinstance(error, OSError) and error.filename
    # The client reads some answers as JSON before their status, and a gateway's error is HTML.
    if isinstance(error, httpx2.HTTPError | OSError | json.JSONDecodeError) and not is_local:
        return HubBusyError(f"Cannot reach the {subject} on the Hub.")
    if writing:
        return OnesenseError(f"Cannot write to the {subject}: {one_line(error)}")
    return OnesenseError(f"Cannot read the {subject}.")


def _explain_answer(error: errors.HfHubHTTPError, subject: str, writing: bool) -> OnesenseError:
    status, said = error.response.status_code, error.server_message
    quote = f" The Hub said: {one_line(said)}" if writing and said else ""
    if status == 429:
        wait = asked_wait(error.response)
        when = f"in {wait:,.0f} seconds" if wait else "later"
        return HubBusyError(f"The Hub is rate limiting you. Try again {when}.{quote}")
    if status in _PASSING_STATUSES:
        return HubBusyError(f"The Hub answered {status} for the {subject}. Try again later.")
    if isinstance(error, errors.RepositoryNotFoundError):
        message = f"The Hub has no {subject}, or it is private and your token gives no access."
    elif status == 401:
        message = "The Hub does not accept your token. Run `hf auth login` or set HF_TOKEN anew."
    elif status == 403 and writing:
        message = (
            f"Your token may not write to the {subject}: it is read-only, or the name belongs to"
            " someone else. Use a token with write access and an owner of your own."
        )
    elif status == 403:
        message = f"Your token may not read the {subject}."
    elif status == 409:
        message = f"The name is taken: there is a {subject} already. Choose another name."
    elif status == 412:
        message = f"Someone else changed the {subject} meanwhile. Check it, then try again."
    else:
        message = f"The Hub answered {status} for the {subject}."
    return OnesenseError(message + quote)


def asked_wait(response: httpx2.Response) -> float | None:
    """The pause in seconds that a server asks for."""
    if (limit := parse_ratelimit_headers(response.headers)) and limit.remaining == 0:
        return limit.reset_in_seconds
    for header, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        if (asked := response.headers.get(header, "").strip()).isdecimal():
            return int(asked) / per_second
    return None
