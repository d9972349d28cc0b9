"""Images from Hugging Face Inference Providers, or from an Inference Endpoint's address."""

from collections.abc import Sequence
from dataclasses import replace

import httpx2
import tenacity
from huggingface_hub import InferenceClient, get_token
from huggingface_hub.errors import InferenceTimeoutError

from onesense.core.errors import OnesenseError
from onesense.core.runtime import Runtime
from onesense.models.generators import ModelSpec, Rendering

_LONGEST_WAIT = 60.0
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
        self._client = InferenceClient(
            self._name, provider=spec.provider, token=_token(), timeout=runtime.timeout
        )
        self._retrying = tenacity.Retrying(  # The client makes one try only.
            retry=tenacity.retry_if_exception(_may_pass),
            stop=tenacity.stop_after_attempt(runtime.retries + 1),
            wait=_wait,
            reraise=True,
        )

    def render(self, prompt: str, seeds: Sequence[int]) -> list[Rendering]:
        return [self._render_one(prompt, seed) for seed in seeds]

    def _render_one(self, prompt: str, seed: int) -> Rendering:
        try:
            picture = self._retrying(
                self._client.text_to_image,
                prompt,
                seed=seed,
                negative_prompt=self._spec.negative_prompt,
                height=self._spec.size,
                width=self._spec.size,
                num_inference_steps=self._spec.steps,
                guidance_scale=self._spec.guidance,
            )
            return Rendering.checked(picture.convert("RGB"))
        except (httpx2.HTTPError, OSError, ValueError) as error:
            detail = " ".join(str(error).split())[:400]
            if _status(error) in (400, 422):  # Providers refuse single prompts, as by a filter.
                return Rendering(None, error=f"the provider refused the request: {detail}")
            advice = _ADVICE.get(_status(error), "")
            raise OnesenseError(f"No image from {self._name}: {detail} {advice}".strip()) from error


def _token() -> str:
    if token := get_token():
        return token
    raise OnesenseError(
        "Inference Providers need a Hugging Face token, and none is set. Run `hf auth login` or"
        " set HF_TOKEN; make one at https://huggingface.co/settings/tokens."
    )


def _status(error: BaseException) -> int:
    return getattr(getattr(error, "response", None), "status_code", 0)


def _may_pass(error: BaseException) -> bool:
    dropped = isinstance(error, httpx2.TransportError | InferenceTimeoutError)
    return dropped or _status(error) == 429 or _status(error) >= 500


def _wait(state: tenacity.RetryCallState) -> float:
    response = getattr(state.outcome and state.outcome.exception(), "response", None)
    asked = response.headers.get("retry-after", "") if response is not None else ""
    return min(float(asked) if asked.isdecimal() else 2.0**state.attempt_number, _LONGEST_WAIT)
