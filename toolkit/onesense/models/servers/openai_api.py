"""Requests to OpenAI, or to any server with its API, through its client."""

import os
from collections.abc import Mapping
from functools import partial
from typing import TypeVar
from urllib.parse import urlsplit

import httpx2
import openai
from pydantic import BaseModel, ValidationError

from onesense.core.errors import ItemError, OnesenseError
from onesense.core.retries import Retries, may_pass, status_of, was_turned_away
from onesense.core.runtime import Runtime
from onesense.models.servers.remote import NOT_REPEATED, BoundedClient, RefusalError
from onesense.models.servers.server_errors import RejectionError, shareable
from onesense.models.weights import OPENAI_URL, Weights

Shape = TypeVar("Shape", bound=BaseModel)


def is_openai(url: str) -> bool:
    return urlsplit(url.casefold())[:2] == urlsplit(OPENAI_URL)[:2]


def key_for(url: str) -> str | None:
    """A run from elsewhere may name any server, so OpenAI's key goes to OpenAI alone."""
    for variable in ["OPENAI_API_KEY"] * is_openai(url) + ["ONESENSE_API_KEY"]:
        if key := os.environ.get(variable, "").strip():
            if not (key.isascii() and key.isprintable()):
                raise OnesenseError(f"{variable} holds characters that no key has.")
            return key
    return None


def _wrote_nothing(error: BaseException) -> bool:
    """Text is billed by the token, and a 500 is the server's own word that it has none."""
    return was_turned_away(error) or status_of(error) == 500


class Server:
    """A request that draws or carries a key may be billed, so it is seldom repeated."""

    def __init__(self, weights: Weights, runtime: Runtime, *, draws: bool = False) -> None:
        assert weights.url
        self._model, self.url, self._tries = weights.name, weights.url, runtime.retries + 1
        self._key = key_for(self.url)
        self._is_repeated = was_turned_away if draws else _wrote_nothing if self._key else may_pass
        self._retries = Retries(runtime.retries, self._is_worth_repeating)
        self.name = f"The server at {self.url}"
        key = self._key or "unset"
        # The client would fill these from OpenAI's variables, whatever the address.
        headers: dict[str, str | openai.Omit] = {"Authorization": f"Bearer {key}"}
        if not is_openai(self.url):
            headers |= {"OpenAI-Organization": openai.omit, "OpenAI-Project": openai.omit}
        bounded = BoundedClient(runtime.timeout)
        client = openai.OpenAI(base_url=self.url, api_key=key, max_retries=0, http_client=bounded)
        self._post = partial(client.post, cast_to=httpx2.Response, options={"headers": headers})

    def post(self, route: str, fields: Mapping[str, object], shape: type[Shape]) -> Shape:
        """A field that is None is left out. Raises RejectionError for any error that is sent."""
        sent = {name: value for name, value in fields.items() if value is not None}
        response = self._send(route, {"model": self._model, **sent})
        try:
            body = response.json()
        except ValueError:
            body = None
        if body is None and response.content.lstrip().startswith(b"{"):
            raise ItemError("the server's reply was cut off")
        if not isinstance(body, dict):
            wanted = "image" if route.startswith("images") else "completion"
            raise OnesenseError(f"{self.name} sent no {wanted}. Should its address end in /v1?")
        if body.get("error") or body.get("object") == "error":
            raise RejectionError(response.status_code, body)
        try:
            return shape.model_validate(body)
        except ValidationError as error:
            problem = error.errors()[0]
            place = ".".join(map(str, problem["loc"]))
            cause = f"the server's reply is malformed at {place} ({problem['msg']})"
            raise ItemError(f"{cause}: {self.shareable(response.text)}") from error

    def _send(self, route: str, body: dict[str, object]) -> httpx2.Response:
        try:
            return self._retries(partial(self._post, route, body=body))
        except openai.APIStatusError as error:
            problem = RejectionError(error.status_code, error.body)
            if may_pass(error) and not (self._is_repeated(error) or problem.is_refusal):
                raise ItemError(f"{self._detail(problem)}; {NOT_REPEATED}") from error
            raise problem from error
        except openai.APIConnectionError as error:
            if isinstance(error.__cause__, ItemError):
                raise error.__cause__ from None
            cause = self.shareable(str(error.__cause__ or error))
            if not self._is_repeated(error):
                raise ItemError(f"{cause}; {NOT_REPEATED}") from error
            raise OnesenseError(
                f"{self.name} did not answer in {self._tries} tries: {cause}"
            ) from error

    def _is_worth_repeating(self, error: BaseException) -> bool:
        if isinstance(error, openai.APIStatusError):
            problem = RejectionError(error.status_code, error.body)
            if problem.is_out_of_credit or problem.is_refusal:
                return False
        return self._is_repeated(error)

    def _detail(self, problem: RejectionError) -> str:
        return f"{self.shareable(problem.reason)} (status {problem.status})"

    def explain(self, problem: RejectionError, settings: Mapping[str, object]) -> OnesenseError:
        """An ItemError where other requests may succeed. `settings` go with every request."""
        status, sent = problem.status, (n for n, value in settings.items() if value is not None)
        detail = self._detail(problem)
        if problem.is_refusal:
            return RefusalError(f"the server refused the request: {detail}")
        if problem.is_out_of_credit:
            cause = "says that the account's quota or credit is used up"
        elif status in (401, 403):
            variable = "OPENAI_API_KEY" if is_openai(self.url) else "ONESENSE_API_KEY"
            cause = f"refused the key in {variable}" if self._key else f"needs a key in {variable}"
        elif status == 429:
            cause = "is limiting requests. Lower --concurrency or raise --retries"
        elif problem.is_about_item or (
            status in (200, 400, 422) and not problem.names(["model", *sent])
        ):
            return ItemError(f"the server failed the request: {detail}")
        else:
            cause = f"failed for the model {self._model}"
        return OnesenseError(f"{self.name} {cause}: {detail}")

    def shareable(self, reason: str) -> str:
        return shareable(reason, self.url, self._key)
