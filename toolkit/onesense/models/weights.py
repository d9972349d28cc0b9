"""Pinning a model to exact weights, and saying why when they cannot be had."""

import gc
import hashlib
import os
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Annotated, Literal, cast, get_args

import httpx2
from huggingface_hub import errors, get_token, resolve_revision
from pydantic import Field

from onesense.core.errors import ModelUnavailableError, OnesenseError, causes, one_line, unknown
from onesense.core.files import digest
from onesense.core.privacy import public_name
from onesense.core.runtime import Runtime
from onesense.models.servers.request_fields import RequestFields, stored_fields

Quantization = Literal["4bit", "8bit"]
Precision = Literal["float32", "bfloat16", "float16", "int8"]
FINGERPRINT = "fingerprint:"
_HIDDEN = {"disable": True}
OPENAI_URL = "https://api.openai.com/v1"


@dataclass(frozen=True)
class Weights:
    """A Hub model at a commit, local files with their fingerprint, or a name on a server."""

    name: str
    revision: str | None = None
    quantize: Quantization | None = None
    url: str | None = None
    # A JSON object that is added to each request. Unset, it is not stored, and changes no hash.
    request_fields: Annotated[str | None, Field(exclude_if=lambda text: text is None)] = None
    # Of a judge or language model that runs here. Unset, it follows the device.
    precision: Annotated[Precision | None, Field(exclude_if=lambda name: name is None)] = None

    @property
    def is_local(self) -> bool:
        return (self.revision or "").startswith(FINGERPRINT)

    @property
    def hub_revision(self) -> str | None:
        return None if self.is_local else self.revision

    @property
    def public_name(self) -> str:
        return public_name(self.name, is_local=self.is_local)

    def identity(self) -> dict[str, object]:
        """What decides the model's output. Where its files or its server are does not."""
        name = "local files" if self.is_local else self.name
        fields = {"request_fields": self.request_fields} if self.request_fields else {}
        if self.precision not in (None, "float32"):  # Runs that predate it had float32 on a CPU.
            fields["precision"] = self.precision
        return {"name": name, "revision": self.revision, "quantize": self.quantize, **fields}


def pin(
    name: str,
    stored: Weights | None = None,
    *,
    quantize: Quantization | None = None,
    url: str | None = None,
    fields: RequestFields | None = None,
) -> Weights:
    """Resolve `name`, or `name@revision`. What is left out stays as in `stored`."""
    repository, _, revision = name.partition("@")
    if stored and stored.name not in (name, repository) and not Path(name).exists():
        stored = None
    if stored:
        quantize, url = quantize or stored.quantize, url or stored.url
    if url:
        _check_url(url)
        if quantize:
            raise OnesenseError(
                "A served model cannot be quantized from here; do it on its server."
            )
        kept = stored.request_fields if stored else None
        return Weights(name, url=url, request_fields=stored_fields(fields) if fields else kept)
    if fields:
        raise OnesenseError(f"Request fields go to a server, and {name} has no address.")
    if Path(name).exists():
        return Weights(str(Path(name).resolve()), _fingerprint(Path(name)), quantize)
    if stored and not stored.is_local and not revision:
        return Weights(stored.name, stored.revision, quantize)
    with explained(name):
        commit = resolve_revision(repository, revision=revision or None).resolved
    return Weights(repository, commit, quantize)


def with_precision(
    weights: Weights, stored: Weights | None, asked: str | None, runtime: Runtime | None
) -> Weights:
    """As asked, or else as stored, so that a run keeps it on every device that it moves to."""
    if asked:
        if asked not in get_args(Precision):
            raise unknown("precision", asked, get_args(Precision))
        if weights.url:
            raise OnesenseError("A served model's precision is set on its server.")
        return replace(weights, precision=cast(Precision, asked))
    if weights.url:
        return weights
    if stored and stored.identity()["name"] == weights.identity()["name"]:
        return replace(weights, precision=stored.precision)
    return replace(weights, precision=usual_precision(weights, runtime)) if runtime else weights


def usual_precision(weights: Weights, runtime: Runtime) -> Precision:
    """Half precision is slow on most CPUs. Elsewhere a model runs as it was published."""
    if runtime.torch_device() == "cpu":
        return "float32"
    from transformers import AutoConfig

    with explained(weights.name):
        config = AutoConfig.from_pretrained(weights.name, revision=weights.hub_revision)
    published = str(config.dtype).removeprefix("torch.")
    return cast(Precision, published) if published in get_args(Precision) else "float32"


@contextmanager
def loading(weights: Weights) -> Iterator[None]:
    """Around any load: refuse local files that have changed, and explain a failure."""
    if weights.is_local:
        if not Path(weights.name).exists():
            raise ModelUnavailableError(f"The model {weights.name} is no longer there.")
        if _fingerprint(Path(weights.name)) != weights.revision:
            raise OnesenseError(
                f"The files of {weights.name} have changed since this run first used them."
                " Restore them, or use a new label or run."
            )
    gc.collect()  # The previous stage's model may still hold the GPU through a reference cycle.
    with explained(weights.name), _without_loading_bars():
        yield


@contextmanager
def _without_loading_bars() -> Iterator[None]:
    """Only for the load, since the process may be a user's. Downloads keep their bars."""
    with ExitStack() as restoring:
        if logs := sys.modules.get("transformers.utils.logging"):
            hook = logs.set_tqdm_hook(lambda bar, given, named: bar(*given, **named | _HIDDEN))
            restoring.callback(logs.set_tqdm_hook, hook)
        logs = sys.modules.get("diffusers.utils.logging")
        if logs and logs.is_progress_bar_enabled():
            logs.disable_progress_bar()
            restoring.callback(logs.enable_progress_bar)
        yield


@contextmanager
def explained(name: str) -> Iterator[None]:
    try:
        yield
    except OnesenseError:
        raise
    except Exception as error:  # The loaders raise a dozen unrelated types for a bad model.
        raise ModelUnavailableError(_explain(name, error)) from error


def _explain(name: str, error: BaseException) -> str:
    def caused_by(*kinds: type[BaseException]) -> bool:
        return any(isinstance(cause, kinds) for cause in causes(error))

    if caused_by(errors.GatedRepoError):
        token = "your token has no access to it" if get_token() else "no token is set"
        return (
            f"The model {name} is gated and {token}. Accept its terms at"
            f" https://huggingface.co/{name}, then run `hf auth login` or set HF_TOKEN."
        )
    if caused_by(errors.RepositoryNotFoundError, errors.HFValidationError):
        return (
            f"Unknown model {name!r}: it is not a preset, a file, a folder or a public model on"
            " the Hub. A private model needs `hf auth login` or HF_TOKEN."
        )
    if caused_by(errors.OfflineModeIsEnabled, httpx2.TransportError):
        return f"Cannot get the model {name}: the Hub is out of reach and it is not in the cache."
    *_, first_cause = causes(error)
    return f"Cannot load the model {name}: {one_line(first_cause)}"


def _check_url(url: str) -> None:
    if re.search(r"^[^/]*(?://)?[^/]*@|\?", url):
        raise OnesenseError("A server's address is stored, so put its key in ONESENSE_API_KEY.")
    with suppress(httpx2.InvalidURL):
        parts = httpx2.URL(url)
        if parts.scheme in ("http", "https") and parts.host and (parts.port or 0) < 2**16:
            return
    raise OnesenseError(f"{url!r} is not a server address like http://localhost:8000/v1.")


def _fingerprint(path: Path) -> str:
    if path.is_file():
        return FINGERPRINT + digest(_file_hash(path))
    files = {
        file.relative_to(path).as_posix(): _file_hash(file)
        for folder, _, names in os.walk(path, followlinks=True)
        for file in (Path(folder, name) for name in names)
        if file.suffix != ".md" and not any(p[0] == "." for p in file.relative_to(path).parts)
    }
    return FINGERPRINT + digest(files)


def _file_hash(path: Path) -> str:
    status = path.stat()
    return _hash_once(path.resolve(), status.st_size, status.st_ctime_ns)


@cache
def _hash_once(path: Path, size: int, changed: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
