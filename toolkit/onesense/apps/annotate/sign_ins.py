"""Who is signed in. Gradio keeps a sign-in until it stops, whatever becomes of the password."""

from pathlib import Path

from starlette.concurrency import run_in_threadpool
from starlette.types import ASGIApp, Receive, Scope, Send

from onesense.labels import people
from onesense.labels.database import transaction


class EndSignInsOnReset:
    """Before each request that needs a sign-in, ends those whose password has been replaced."""

    def __init__(self, app: ASGIApp, folder: Path) -> None:
        self._app, self._folder = app, folder
        self._hashes: dict[str, str | None] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and not scope["path"].startswith(("/assets/", "/static/")):
            await run_in_threadpool(self._end_stale, scope["app"].tokens)
        await self._app(scope, receive, send)

    def _end_stale(self, names_by_token: dict[str, str]) -> None:
        with transaction(self._folder, write=False) as db:
            hashes = people.password_hashes(db)
            reset = {name for name, stored in self._hashes.items() if hashes.get(name) != stored}
            for token, name in list(names_by_token.items()) if reset else ():
                if people.known_as(db, name) in reset:
                    names_by_token.pop(token, None)
        self._hashes = hashes
