"""Images from Hugging Face Inference Providers, or from an Inference Endpoint's address."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import httpx2
from huggingface_hub import InferenceClient, get_token

from onesense.core.errors import ItemError, OnesenseError
from onesense.core.runtime import Runtime
from onesense.models.generators import ModelSpec, Rendering
from onesense.models.remote import FailureStreak, RefusalError, retrying, status_of, within
from onesense.models.server_errors import Complaint, shareable

# The client raises ValueError both for these, before any request, and for one failed image.
_NOT_SERVED = re.compile(r"(?:Model|Provider|Task) .*(?:not|n't) support|No .*[Pp]rovider")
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
    def __init__(self, spec: ModelSpec, runtime: Runtime) -> None:
        assert spec.weights
        self._spec, self._name = spec, spec.weights.name
        self._token, self._timeout = _token(), runtime.timeout
        self._client = InferenceClient(
            self._name, provider=spec.provider, token=self._token, timeout=runtime.timeout
        )
        self._retrying = retrying(runtime.retries)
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
        request = partial(
            self._client.text_to_image,
            prompt,
            seed=seed,
            negative_prompt=negative,
            height=self._spec.size,
            width=self._spec.size,
            num_inference_steps=self._spec.steps,
            guidance_scale=self._spec.guidance,
        )
        try:
            with self._streak.counting():
                try:
                    picture = self._retrying(within, self._timeout, request).convert("RGB")
                except Exception as error:  # Each provider's code raises its own kinds.
                    raise self._explain(error) from error
        except ItemError as error:
            return Rendering(None, error=str(error))
        return Rendering.checked(picture)

    def _explain(self, error: Exception) -> OnesenseError:
        """An ItemError where other requests may succeed."""
        status = status_of(error)
        reason = str(error) if str(error).count(" ") else repr(error)
        detail = shareable(reason, self._name, self._token)
        if Complaint(status or 200, reason).is_about_content:
            return RefusalError(f"the provider refused the request: {detail}")
        unreachable = isinstance(error, httpx2.TransportError | ConnectionError)
        if status not in (0, 400, 422) or unreachable or _NOT_SERVED.match(reason):
            advice = _ADVICE.get(status, "")
            return OnesenseError(f"No image from {self._name}: {detail} {advice}".strip())
        return ItemError(f"the provider made no image: {detail}")


def _token() -> str:
    if token := get_token():
        return token
    raise OnesenseError(
        "Inference Providers need a Hugging Face token, and none is set. Run `hf auth login` or"
        " set HF_TOKEN; make one at https://huggingface.co/settings/tokens."
    )
