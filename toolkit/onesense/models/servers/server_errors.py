"""Reading a server's error: its reason, and whether the item or the settings are at fault."""

import re
from collections.abc import Iterable
from urllib.parse import urlsplit

from onesense.core.privacy import public_text

_FILTERED = re.compile(
    r"content[ _-]?(?:filter|polic|management|exists risk)|moderation[ _](?:blocked|system)"
    r"|safety[ _](?:system|filter|check|violation|reason)|usage polic|responsibleai|guardrail"
    r"|data_inspection|inappropriate|prohibited|nsfw|flagged|unsafe|sensitive (?:content|word)",
    re.IGNORECASE,
)
# Such as "maximum context length", and "context deadline exceeded" from servers written in Go.
_TOO_MUCH = re.compile(r"context(?!:)|too long|string_above_max_length", re.IGNORECASE)
_OUT_OF_CREDIT = re.compile(r"insufficient_quota|billing.hard|current quota|credits", re.IGNORECASE)
_REASON_CHARACTERS = 400


class RejectionError(Exception):
    """An error reply: its status, the server's words, and the request field that it points to.

    The caller may ask differently, or raise `Server.explain` of it.
    """

    def __init__(self, status: int, body: object) -> None:
        error = body.get("error", body) if isinstance(body, dict) else body
        self.status, self.reason, self.field = status, str(error), None
        if isinstance(error, dict) and isinstance(error.get("message"), str):
            code = error.get("code") or error.get("type")
            self.reason = f"{error['message']} ({code})" if code else error["message"]
            self.field = error["param"] if isinstance(error.get("param"), str) else None

    @property
    def is_refusal(self) -> bool:
        filtered = self.status in (200, 400, 403, 422, 500) and _FILTERED.search(self.reason)
        return self.status == 451 or bool(filtered)

    @property
    def is_about_item(self) -> bool:
        """This request is at fault, and none of the settings that go with every request."""
        too_much = self.status in (200, 400, 422, 500) and _TOO_MUCH.search(self.reason)
        return self.is_refusal or self.status == 413 or bool(too_much)

    @property
    def is_out_of_credit(self) -> bool:
        said = self.status in (400, 403, 429) and _OUT_OF_CREDIT.search(self.reason)
        return self.status == 402 or bool(said)

    def names(self, fields: Iterable[str]) -> list[str]:
        """Those of `fields` that the server objects to."""
        if self.status not in (400, 403, 422) or self.is_about_item or self.field == "prompt":
            return []
        said = f"{self.field} {self.reason}"
        return [name for name in fields if re.search(rf"(?i)\b{re.escape(name)}\b", said)]


def shareable(reason: str, address: str, key: str | None) -> str:
    """Reasons are stored and shown in reports, and a server may repeat its name or the key."""
    parts = urlsplit(address)
    if key:
        reason = re.sub(rf"(?<![^\W_]){re.escape(key)}(?![^\W_])", "[key]", reason)
    reason = public_text(reason[: 10 * _REASON_CHARACTERS], 10 * _REASON_CHARACTERS)
    if parts.hostname:
        host = rf"(?<![\w-]){re.escape(parts.hostname)}(?::\d+)?(?![\w-])"
        reason = re.sub(host, "[address]", reason, flags=re.IGNORECASE)
    return public_text(reason, _REASON_CHARACTERS)
