"""Refuses the requests in which a visitor names an address, before Gradio acts on them.

Gradio fetches any address that is given as a file, to any input, and relays `/file=ADDRESS`.
"""

import json
import re
from typing import Any

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from onesense.demo.visitors import UPLOAD_MEGABYTES

_LARGEST_BODY = 64 * 1024
# An image in base64 comes by these paths. Gradio's clients send every tool's input to its queue.
_WITH_AN_IMAGE = re.compile(r"/v1/score|/gradio_api/(call/score|queue/join|mcp\b.*)")
_LARGEST_WITH_AN_IMAGE = _LARGEST_BODY + UPLOAD_MEGABYTES * 2**20 * 4 // 3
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
        body, more = bytearray(), True
        most = _LARGEST_WITH_AN_IMAGE if _WITH_AN_IMAGE.fullmatch(scope["path"]) else _LARGEST_BODY
        while more:
            message = await receive()
            body += message.get("body", b"")
            more = message.get("more_body", False)
            if len(body) > most:
                cause = "The request is too large."  # Gradio reads `error`, and /v1 has `detail`.
                too_large = JSONResponse({"error": cause, "detail": cause}, 413)
                return await too_large(scope, receive, send)
        if _names_an_address(body):
            return await refusal(scope, receive, send)
        unread: list[Message] = [{"type": "http.request", "body": bytes(body)}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        return await self._app(scope, replay, send)


def _names_an_address(body: bytearray) -> bool:
    paths: list[Any] = []
    try:
        json.loads(body, object_hook=lambda fields: paths.append(fields.get("path")))
    except (ValueError, RecursionError):
        return False  # Gradio refuses it too.
    return any("://" in str(path) for path in paths)
