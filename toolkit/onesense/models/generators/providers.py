"""Images from Hugging Face Inference Providers, or from an Inference Endpoint's address."""

import io
import json
from collections.abc import Callable, Sequence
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
from onesense.models.servers.remote import NOT_REPEATED, FailureStreak, RefusalError, within
from onesense.models.servers.server_errors import ErrorResponse, shareable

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


def load(spec: ModelSpec, runtime: Runtime) -> "ProviderGenerator":
    return ProviderGenerator(spec, runtime)


class ProviderGenerator:
    """Takes the steps of `InferenceClient.text_to_image` one by one, since only one is billed."""

    def __init__(self, spec: ModelSpec, runtime: Runtime) -> None:
        assert spec.weights
        self._spec, self._name = spec, spec.weights.name
        self._token, self._timeout = _token(), runtime.timeout
        self._free, self._paid = Retries(runtime.retries), Retries(runtime.retries, was_turned_away)
        self._streak = FailureStreak(f"The provider of {self._name}")

    @property
    def uses_negative_prompt(self) -> bool:
        """Providers drop it in silence for some models, so only the user can say it is read."""
        return self._spec.negative_prompt is not None

    def render(self, prompt: str, seeds: Sequence[int]) -> list[Rendering]:
        return [self._render_one(prompt, self._spec.negative_prompt, seed) for seed in seeds]

    def render_steered(self, prompt: str, negative: str, seeds: Sequence[int]) -> list[Rendering]:
        both = ", ".join(filter(None, (self._spec.negative_prompt, negative)))
        return [self._render_one(prompt, both, seed) for seed in seeds]

    def _render_one(self, prompt: str, negative: str | None, seed: int) -> Rendering:
        settings = {
            "negative_prompt": negative,
            "height": self._spec.size,
            "width": self._spec.size,
            "num_inference_steps": self._spec.steps,
            "guidance_scale": self._spec.guidance,
            "seed": seed,
        }
        try:
            with self._streak.counting():
                return Rendering.checked(self._draw(prompt, settings))
        except ItemError as error:
            return Rendering(None, error=str(error))

    def _draw(self, prompt: str, settings: dict[str, Any]) -> Image.Image:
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
            return self._free(self._in_time, _collect, provider, request, reply)
        except Exception as error:  # Stopping would leave no record, and the rerun would pay again.
            raise self._failure(error) from error

    def _in_time(self, step: Callable[..., Any], *arguments: Any) -> Any:
        with within(self._timeout, get_session()):
            return step(*arguments)

    def _prepare(self, prompt: str, settings: dict[str, Any]) -> tuple[Any, Any]:
        named: Any = self._spec.provider
        provider = get_provider_helper(named, task="text-to-image", model=self._name)
        return provider, provider.prepare_request(
            inputs=prompt, parameters=settings, headers={}, model=self._name, api_key=self._token
        )

    def _failure(self, error: Exception) -> ItemError:
        if ErrorResponse(status_of(error) or 200, str(error)).is_refusal:
            return RefusalError(f"the provider refused the request: {self._detail(error)}")
        return ItemError(f"the provider made no image: {self._detail(error)}")

    def _stop(self, error: Exception) -> OnesenseError:
        advice = _ADVICE.get(status_of(error), "")
        return OnesenseError(f"No image from {self._name}: {self._detail(error)} {advice}".strip())

    def _detail(self, error: Exception) -> str:
        return shareable(str(error) if " " in str(error) else repr(error), self._name, self._token)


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
