"""Images through OpenAI's images API, from OpenAI or from any server that speaks it."""

import base64
import io
from collections.abc import Sequence
from dataclasses import replace

import httpx2
from PIL import Image
from pydantic import BaseModel, Field

from onesense.core.errors import ItemError, OnesenseError
from onesense.core.pictures import read_picture
from onesense.core.retries import Retries
from onesense.core.runtime import Runtime
from onesense.models.generators import ModelSpec, Rendering
from onesense.models.servers.openai_api import RejectionError, Server, is_openai, key_for
from onesense.models.servers.remote import BoundedClient, FailureStreak
from onesense.models.servers.request_fields import read_fields

# As a request field's value, it stands for each image's seed.
SEED = "{seed}"
_LOCAL_SETTINGS = ("dtype", "base", "lora", "lora_scale", "provider", "prediction_type")
# OpenAI has none of these. They go by the names that vLLM-Omni and diffusers give them.
_DIFFUSION_FIELDS = {
    "steps": "num_inference_steps",
    "guidance": "guidance_scale",
    "negative_prompt": "negative_prompt",
}


class _Drawn(BaseModel):
    b64_json: str | None = None
    url: str | None = None
    revised_prompt: object = None


class _Images(BaseModel):
    data: list[_Drawn] = Field(min_length=1)


def prepare(spec: ModelSpec, runtime: Runtime) -> ModelSpec:
    assert spec.weights and spec.weights.url
    for name in (*_LOCAL_SETTINGS, *(_DIFFUSION_FIELDS if is_openai(spec.weights.url) else ())):
        if getattr(spec, name) is not None:
            flag = name.replace("_", "-")
            raise OnesenseError(f"--{flag} does not apply to openai:{spec.weights.name}.")
    fields = read_fields(spec.weights.request_fields)
    if fields.get("output_format") == "svg":
        raise OnesenseError("Judges need pixels, so output_format cannot be svg.")
    if fields.get("seed") not in (None, SEED):
        raise OnesenseError(f"One seed would draw one image many times. Write seed={SEED}.")
    _check_key(spec.weights.url)
    return replace(spec, ignores_seeds=None if SEED in fields.values() else True)


def load(spec: ModelSpec, runtime: Runtime) -> "OpenAIGenerator":
    return OpenAIGenerator(spec, runtime)


class OpenAIGenerator:
    """Sends no `response_format` or `style`, which GPT Image models refuse."""

    def __init__(self, spec: ModelSpec, runtime: Runtime) -> None:
        assert spec.weights and spec.weights.url
        self._url = spec.weights.url
        _check_key(self._url)
        self._server = Server(spec.weights, runtime, draws=True)
        self._settings: dict[str, object] = {
            "size": spec.size and f"{spec.size}x{spec.size}",
            **{field: getattr(spec, name) for name, field in _DIFFUSION_FIELDS.items()},
            **read_fields(spec.weights.request_fields),
        }
        # A client of its own, so that no key goes to an image's address.
        self._downloads, self._retries = BoundedClient(runtime.timeout), Retries(runtime.retries)
        self._streak = FailureStreak(self._server.name)

    @property
    def uses_negative_prompt(self) -> bool:
        """Servers drop unknown fields in silence, so only the user can say that it is read."""
        return self._settings["negative_prompt"] is not None

    def render(self, prompt: str, seeds: Sequence[int]) -> list[Rendering]:
        return [self._render_one(prompt, seed, self._settings) for seed in seeds]

    def render_steered(self, prompt: str, negative: str, seeds: Sequence[int]) -> list[Rendering]:
        both = ", ".join(filter(None, (str(self._settings["negative_prompt"] or ""), negative)))
        settings = self._settings | {"negative_prompt": both}
        return [self._render_one(prompt, seed, settings) for seed in seeds]

    def _render_one(self, prompt: str, seed: int, settings: dict[str, object]) -> Rendering:
        fields = {name: seed if value == SEED else value for name, value in settings.items()}
        try:
            with self._streak.counting():
                drawn = self._request(prompt, fields)
                made = Rendering.checked(self._picture(drawn))
        except ItemError as error:
            return Rendering(None, error=str(error))
        revised = drawn.revised_prompt if isinstance(drawn.revised_prompt, str) else ""
        return replace(made, revised_prompt=revised.encode(errors="replace").decode() or None)

    def _request(self, prompt: str, fields: dict[str, object]) -> _Drawn:
        try:
            reply = self._server.post("images/generations", {**fields, "prompt": prompt}, _Images)
        except RejectionError as rejection:
            raise self._server.explain(rejection.problem, fields) from rejection
        return reply.data[0]

    def _picture(self, drawn: _Drawn) -> Image.Image:
        try:
            if drawn.b64_json or (drawn.url or "").startswith("data:"):
                content = base64.b64decode((drawn.b64_json or drawn.url or "").rpartition(",")[2])
            elif drawn.url:
                content = self._retries(self._download, httpx2.URL(self._url).join(drawn.url))
            else:
                raise ValueError("the reply holds neither b64_json nor url")
            return read_picture(io.BytesIO(content), "that was sent")
        except (OnesenseError, ValueError, httpx2.HTTPError, httpx2.InvalidURL) as error:
            cause = self._server.shareable(str(error).partition("\n")[0])
            raise ItemError(f"the server's image could not be had: {cause}") from error

    def _download(self, url: httpx2.URL) -> bytes:
        if url.scheme not in ("http", "https"):
            raise ValueError("its address is not http or https")
        return self._downloads.get(url).raise_for_status().content


def _check_key(url: str) -> None:
    if not key_for(url) and is_openai(url):
        raise OnesenseError(
            "OpenAI needs a key in OPENAI_API_KEY. For another server, give its --model-url."
        )
