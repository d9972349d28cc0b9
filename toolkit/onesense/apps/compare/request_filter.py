"""Refuses the requests in which a visitor names an address, before Gradio acts on them.

Gradio fetches any address that is given as a file, to any input, and relays `/file=ADDRESS`.
"""

import json
import re
from typing import Any

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_LARGEST_BODY = 64 * 1024
_RELAYED = re.compile(r"/(file[=/]|proxy=)\s*https?:", re.IGNORECASE)


class RequestFilter:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = JSONResponse({"error": "Upload a file; addresses are not fetched."}, 400)
        if scope["type"] == "http" and _RELAYED.search(scope["path"]):
            return await refusal(scope, receive, send)
        # Uploads have their own limit.
        if scope.get("method") != "POST" or scope["path"] == "/gradio_api/upload":
            return await self._app(scope, receive, send)
        body, more = b"", True
        while more:
            message = await receive()
            body, more = body + message.get("body", b""), message.get("more_body", False)
            if len(body) > _LARGEST_BODY:
                cause = "The request is too large."  # Gradio reads `error`, and /v1 has `detail`.
                too_large = JSONResponse({"error": cause, "detail": cause}, 413)
                return await too_large(scope, receive, send)
        if _names_an_address(body):
            return await refusal(scope, receive, send)
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        return await self._app(scope, replay, send)


def _names_an_address(body: bytes) -> bool:
    paths: list[Any] = []
    try:
        json.loads(body, object_hook=lambda fields: paths.append(fields.get("path")))
    except (ValueError, RecursionError):
        return False  # Gradio refuses it too.
    return any("://" in str(path) for path in paths)
