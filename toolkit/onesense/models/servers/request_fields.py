"""Extra fields that a user adds to every request to a server."""

import json
import re
from collections.abc import Mapping

from pydantic import JsonValue

from onesense.core import limits
from onesense.core.errors import OnesenseError

RequestFields = Mapping[str, JsonValue]
_RESERVED = ("model", "prompt", "messages", "n", "stream")
_SECRET = re.compile(
    r'"(?:[\w-]*(?:api[_-]?key|secret|password|authorization|[_-]token)|key|token)":', re.IGNORECASE
)


def stored_fields(fields: RequestFields) -> str:
    """One spelling, so that equal fields compare and hash alike."""
    try:
        text = json.dumps(dict(fields), sort_keys=True, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise OnesenseError(f"Request fields must be names with JSON values: {error}") from error
    limits.check_limit("The request fields have too many characters", len(text), 100_000)
    if reserved := [name for name in _RESERVED if name in fields]:
        raise OnesenseError(f"The request field {reserved[0]!r} is set by onesense alone.")
    if _SECRET.search(re.sub(r"(?:eos|bos|stop)_token", "", text)):
        raise OnesenseError("Request fields are stored, so put the key in ONESENSE_API_KEY.")
    return text


def read_fields(stored: str | None) -> dict[str, JsonValue]:
    return json.loads(stored or "{}")
