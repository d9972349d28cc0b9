"""The `/v1` routes: one plain POST each, described at `/openapi.json` and `/docs`."""

import inspect
from collections.abc import Awaitable, Callable
from functools import cache, partial
from importlib.metadata import version
from typing import Any, get_args, get_origin, get_type_hints, is_typeddict

import anyio
from fastapi import FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from pydantic import ConfigDict, create_model
from starlette.routing import Route

from onesense.apps.compare.events import AT_ONCE, QUEUE_LENGTH
from onesense.core.privacy import public_text
from onesense.demo import visitors
from onesense.demo.tools import Tools
from onesense.demo.visitors import ServiceError, VisitorError
from onesense.reports.rendering.templating import render_template

_FAILURES: dict[int | str, dict[str, Any]] = {
    413: {"description": "The request is too large."},
    422: {"description": "The input is refused or was not read. `detail` says why."},
    502: {"description": "A model or its server failed."},
    503: {"description": "The queue is full. Try again after `Retry-After` seconds."},
}


class _Queue:
    def __init__(self) -> None:
        self._workers, self._admitted = anyio.CapacityLimiter(AT_ONCE), 0

    async def run(self, work: Callable[[], object]) -> object:
        if self._admitted >= QUEUE_LENGTH + AT_ONCE:
            raise HTTPException(503, "The queue is full.", {"Retry-After": "5"})
        self._admitted += 1
        try:
            return await anyio.to_thread.run_sync(work, limiter=self._workers)
        except VisitorError as error:
            raise HTTPException(
                502 if isinstance(error, ServiceError) else 422, str(error)
            ) from None
        finally:
            self._admitted -= 1


def build_api(tools: Tools) -> FastAPI:
    api = FastAPI(title="onesense", version=version("onesense"), docs_url=None, redoc_url=None)
    # Each route has a queue, so that detection answers while the language model is busy.
    for tool in (tools.detect, tools.fix, tools.clarify, tools.expand, tools.score):
        name, about = tool.__name__, str(inspect.getdoc(tool))
        api.post(
            f"/v1/{name}",
            operation_id=name,
            summary=about.splitlines()[0],
            description=about.partition("Args:\n")[2],
            responses=_FAILURES | {200: {"model": _reply_model(tool)}},
        )(_endpoint(tool, _Queue()))

    @api.get("/docs", include_in_schema=False)
    def docs(request: Request) -> HTMLResponse:
        values = {"schema": api.openapi(), "limits": visitors, "server": request.base_url}
        return HTMLResponse(render_template("apps/compare/templates/api.html", **values))

    @api.exception_handler(RequestValidationError)
    def refuse(request: Request, error: RequestValidationError) -> JSONResponse:
        problem = error.errors()[0]
        cause = f"{'.'.join(map(str, problem['loc'][1:]))}: {problem['msg']}."
        if len(problem["loc"]) < 2 or problem["type"] == "json_invalid":
            cause = "Send a JSON object, with the header Content-Type: application/json."
        return JSONResponse({"detail": public_text(cause)}, 422)

    return api


def routes_of(api: FastAPI) -> list[Route]:
    """For the app that serves the page. Requests go to `api` whole, with its own error replies."""
    return [Route(route.path, api, include_in_schema=False) for route in api.routes]  # type: ignore[attr-defined]


def _endpoint(tool: Callable[..., object], queue: _Queue) -> Callable[..., Awaitable[JSONResponse]]:
    fields: dict[str, Any] = {
        name: (p.annotation, ...) if p.default is p.empty else (p.annotation | None, p.default)
        for name, p in inspect.signature(tool).parameters.items()
    }
    config = ConfigDict(extra="forbid", strict=True)
    body_model = create_model(f"{tool.__name__.title()}Request", __config__=config, **fields)

    async def endpoint(body: body_model) -> JSONResponse:  # type: ignore[valid-type]
        given = {name: value for name, value in vars(body).items() if value is not None}
        reply = await queue.run(partial(tool, **given))
        return JSONResponse({"prompt": reply} if isinstance(reply, str) else reply)

    return endpoint


def _reply_model(tool: Callable[..., object]) -> Any:
    returned = get_type_hints(tool)["return"]
    return create_model("Expansion", prompt=str) if returned is str else _as_model(returned)


@cache
def _as_model(kind: Any) -> Any:
    """pydantic reads the standard library's TypedDict only from Python 3.12."""
    if get_origin(kind) is list:
        return list[_as_model(get_args(kind)[0])]  # type: ignore[misc]
    if not is_typeddict(kind):
        return kind
    fields: dict[str, Any] = {name: _as_model(part) for name, part in get_type_hints(kind).items()}
    return create_model(kind.__name__.removesuffix("Json"), **fields)
