"""Images from Hugging Face Inference Providers, or from an Inference Endpoint's address."""

import io
import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import httpx2
from huggingface_hub import get_session, get_token
from huggingface_hub.inference._providers import get_provider_helper
from huggingface_hub.utils import hf_raise_for_status
from PIL import Image

from onesense.core.errors import ItemError, OnesenseError
from onesense.core.pictures import read_picture
from onesense.core.retries import Retries, may_pass, status_of, was_turned_away
from onesense.core.runtime import Runtime
from onesense.models.generators import ModelSpec, Rendering
from onesense.models.generators._remote import RemoteGenerator, Settings
from onesense.models.servers.remote import NOT_REPEATED, RefusalError, within
from onesense.models.servers.server_errors import RejectionError, shareable

_ADVICE = {
    401: "The token was refused.",
    402: "The account has no inference credits left.",
    403: "The token needs the permission to call Inference Providers, and the model's terms.",
    429: "The provider is limiting requests; run the command again later.",
}


def prepare(spec: ModelSpec, runtime: Runtime) -> ModelSpec:
    assert spec.weights
    _token()
    if spec.lora or spec.base or spec.weights.quantize:
        raise OnesenseError("--lora, --base and --quantize need a local model, not --provider.")
    return replace(spec, dtype=None, variant=None, max_sequence_length=None)


class ProviderGenerator(RemoteGenerator):
    """Takes the steps of `InferenceClient.text_to_image` one by one, since only one is billed."""

    def __init__(self, spec: ModelSpec, runtime: Runtime) -> None:
        assert spec.weights
        self._name = spec.weights.name
        self._provider: Any = spec.provider
        size: Settings = {"height": spec.size, "width": spec.size}
        super().__init__(f"The provider of {self._name}", spec, size)
        self._token, self._timeout = _token(), runtime.timeout
        self._free, self._paid = Retries(runtime.retries), Retries(runtime.retries, was_turned_away)

    def _draw(self, prompt: str, seed: int, settings: Settings) -> Rendering:
        settings = settings | {"seed": seed}
        # Each provider's code raises its own kinds of error.
        try:
            provider, request = self._free(self._in_time, self._prepare, prompt, settings)
        except Exception as error:
            raise self._stop(error) from error
        try:
            reply = self._paid(self._in_time, _order, request)
        except Exception as error:
            failure = self._failure(error)
            if may_pass(error) and not was_turned_away(error):
                raise type(failure)(f"{failure}; {NOT_REPEATED}") from error
            is_one = status_of(error) in (400, 413, 422) or isinstance(failure, RefusalError)
            raise (failure if is_one else self._stop(error)) from error
        try:
            return Rendering.checked(self._free(self._in_time, _collect, provider, request, reply))
        except Exception as error:  # Stopping would leave no record, and the rerun would pay again.
            raise self._failure(error) from error

    def _in_time(self, step: Callable[..., Any], *arguments: Any) -> Any:
        with within(self._timeout, get_session()):
            return step(*arguments)

    def _prepare(self, prompt: str, settings: dict[str, Any]) -> tuple[Any, Any]:
        provider = get_provider_helper(self._provider, task="text-to-image", model=self._name)
        return provider, provider.prepare_request(
            inputs=prompt, parameters=settings, headers={}, model=self._name, api_key=self._token
        )

    def _failure(self, error: Exception) -> ItemError:
        if RejectionError(status_of(error) or 200, str(error)).is_refusal:
            return RefusalError(f"the provider refused the request: {self._detail(error)}")
        return ItemError(f"the provider made no image: {self._detail(error)}")

    def _stop(self, error: Exception) -> OnesenseError:
        advice = _ADVICE.get(status_of(error), "")
        return OnesenseError(f"No image from {self._name}: {self._detail(error)} {advice}".strip())

    def _detail(self, error: Exception) -> str:
        return shareable(str(error) if " " in str(error) else repr(error), self._name, self._token)


load = ProviderGenerator


def _order(request: Any) -> bytes:
    headers = httpx2.Headers({"Accept": "image/png"})
    headers.update(request.headers)
    response = get_session().post(
        request.url, json=request.json, content=request.data, headers=headers
    )
    hf_raise_for_status(response)
    return response.content


def _collect(provider: Any, request: Any, reply: bytes) -> Image.Image:
    """Polls and downloads, which are free."""
    # For a prediction that Replicate failed, the client reports a time-out.
    if reply.lstrip().startswith(b"{") and (said := json.loads(reply).get("error")):
        raise ValueError(f"it said: {said}")
    content = provider.get_response(reply, request)
    try:
        return read_picture(io.BytesIO(content), "that was sent")
    except OnesenseError as error:  # The client passes on a download's error page as the image.
        if content is reply:
            raise
        raise httpx2.ReadError(str(error)) from error


def _token() -> str:
    if token := get_token():
        return token
    raise OnesenseError(
        "Inference Providers need a Hugging Face token, and none is set. Run `hf auth login` or"
        " set HF_TOKEN; make one at https://huggingface.co/settings/tokens."
    )
