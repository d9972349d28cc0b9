"""Images through OpenAI's images API, from OpenAI or from any server that speaks it."""

import base64
import io
from dataclasses import replace

import httpx2
from PIL import Image
from pydantic import BaseModel, Field

from onesense.core.errors import ItemError, OnesenseError
from onesense.core.pictures import read_picture
from onesense.core.retries import Retries
from onesense.core.runtime import Runtime
from onesense.models.generators import ARGUMENT_NAMES, ModelSpec, Rendering
from onesense.models.generators._remote import RemoteGenerator, Settings
from onesense.models.servers.openai_api import Server, is_openai, key_for
from onesense.models.servers.remote import BoundedClient
from onesense.models.servers.request_fields import read_fields
from onesense.models.servers.server_errors import RejectionError

# As a request field's value, it stands for each image's seed.
SEED = "{seed}"
_LOCAL_SETTINGS = ("dtype", "base", "lora", "lora_scale", "provider", "prediction_type")


class _Drawn(BaseModel):
    b64_json: str | None = None
    url: str | None = None
    revised_prompt: object = None


class _Images(BaseModel):
    data: list[_Drawn] = Field(min_length=1)


def prepare(spec: ModelSpec, runtime: Runtime) -> ModelSpec:
    assert spec.weights and spec.weights.url
    for name in (*_LOCAL_SETTINGS, *(ARGUMENT_NAMES if is_openai(spec.weights.url) else ())):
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


class OpenAIGenerator(RemoteGenerator):
    """Sends no `response_format` or `style`, which GPT Image models refuse."""

    def __init__(self, spec: ModelSpec, runtime: Runtime) -> None:
        assert spec.weights and spec.weights.url
        self._url = spec.weights.url
        _check_key(self._url)
        self._server = Server(spec.weights, runtime, draws=True)
        size: Settings = {"size": spec.size and f"{spec.size}x{spec.size}"}
        super().__init__(self._server.name, spec, size | read_fields(spec.weights.request_fields))
        # A client of its own, so that no key goes to an image's address.
        self._downloads, self._retries = BoundedClient(runtime.timeout), Retries(runtime.retries)

    def _draw(self, prompt: str, seed: int, settings: Settings) -> Rendering:
        fields = {name: seed if value == SEED else value for name, value in settings.items()}
        try:
            reply = self._server.post("images/generations", {**fields, "prompt": prompt}, _Images)
        except RejectionError as rejection:
            raise self._server.explain(rejection, fields) from rejection
        drawn = reply.data[0]
        made = Rendering.checked(self._picture(drawn))
        revised = drawn.revised_prompt if isinstance(drawn.revised_prompt, str) else ""
        return replace(made, revised_prompt=revised.encode(errors="replace").decode() or None)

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


load = OpenAIGenerator


def _check_key(url: str) -> None:
    if not key_for(url) and is_openai(url):
        raise OnesenseError(
            "OpenAI needs a key in OPENAI_API_KEY. For another server, give its --model-url."
        )
