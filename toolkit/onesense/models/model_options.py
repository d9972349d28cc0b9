"""From the model and settings that a user names to a full `ModelSpec`."""

import math
import os
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from onesense.core import limits
from onesense.core.errors import OnesenseError
from onesense.core.plugins import MODELS, plugin_names
from onesense.core.privacy import public_name
from onesense.core.runtime import Runtime
from onesense.core.user_code import FUNCTION, function_label, is_function
from onesense.models.functions import pin_function
from onesense.models.generators import IMPORTED, OPENAI, ModelSpec, generator_module
from onesense.models.presets import PRESETS
from onesense.models.servers.request_fields import RequestFields
from onesense.models.weights import OPENAI_URL, Quantization, Weights, pin

# A model's settings go into its spec under the same names. These two are pinned first.
_PLAIN_SETTINGS = {setting.name for setting in fields(ModelSpec)} - {"base", "lora"}


@dataclass(frozen=True)
class Model:
    """An image model. A setting left as None keeps the run's value, or else the model's default.

    Args:
        name: A preset, Hub id, folder, checkpoint file, `pictograms` or `openai:NAME`; a function
            `(prompt, seed) -> image`, as itself or as `py:FILE.py:NAME`; or a diffusers pipeline.
        label: Its name in the run and its reports.
        size, steps, guidance, negative_prompt: How it draws. `size` is a square's side in pixels.
        dtype, quantize: How its weights are held: a torch dtype's name, and "4bit" or "8bit".
        base, prediction_type: For a checkpoint file: the model that gives what it lacks, and
            "epsilon" or "v_prediction".
        lora, lora_scale: A LoRA, and its strength.
        provider: The Inference Provider that draws, or "auto".
        url, fields: For `openai:NAME`: another server's address, and what to add to each request.
    """

    name: str | Any
    label: str | None = None
    size: int | None = None
    steps: int | None = None
    guidance: float | None = None
    negative_prompt: str | None = None
    dtype: str | None = None
    quantize: Quantization | None = None
    base: str | None = None
    lora: str | None = None
    lora_scale: float | None = None
    provider: str | None = None
    prediction_type: str | None = None
    url: str | None = None
    fields: RequestFields | None = field(default=None, hash=False)

    def __post_init__(self) -> None:
        if not (callable(self.name) or (isinstance(self.name, str) and self.name.strip())):
            raise OnesenseError("--model is empty, or is neither a name nor a function.")
        if self.size is not None and not 8 <= self.size <= limits.IMAGE_SIDE:
            raise OnesenseError(f"--size must be from 8 to {limits.IMAGE_SIDE}, not {self.size}.")
        if self.steps is not None and not 1 <= self.steps <= 1000:
            raise OnesenseError(f"--steps must be from 1 to 1000, not {self.steps}.")
        if not all(math.isfinite(value or 0) for value in (self.guidance, self.lora_scale)):
            raise OnesenseError("--guidance and --lora-scale must be finite numbers.")
        if (self.url or self.fields) and not self.is_openai:
            raise OnesenseError("--model-url and --model-field go with --model openai:NAME.")

    @property
    def is_openai(self) -> bool:
        return isinstance(self.name, str) and self.name.startswith(f"{OPENAI}:")

    @property
    def shown_as(self) -> str:
        if self.label:
            return self.label
        if is_function(self.name):
            return function_label(self.name)
        if self.is_openai:  # A server may name its model by a private path.
            return public_name(self.name)
        name = self.name if self.name in PRESETS else _short(self.name)
        return f"{name}+{_short(self.lora)}" if self.lora else name


def resolve_model(model: Model, stored: ModelSpec | None, runtime: Runtime) -> ModelSpec:
    spec = _starting_point(model, stored, runtime)
    given = {name: value for name, value in vars(model).items() if value is not None}
    changes = {name: given[name] for name in given.keys() & _PLAIN_SETTINGS}
    if model.lora:
        changes["lora"] = pin(model.lora, spec.lora)
        changes.setdefault("lora_scale", 1.0 if spec.lora_scale is None else spec.lora_scale)
    if model.base:
        preset = PRESETS.get(model.base)
        changes["base"] = _pinned(preset) if preset else pin(model.base, spec.base)
    if model.quantize and spec.weights:
        changes["weights"] = replace(spec.weights, quantize=model.quantize)
    spec = replace(spec, **changes)
    return spec if spec == stored else generator_module(spec.source).prepare(spec, runtime)


def _starting_point(model: Model, stored: ModelSpec | None, runtime: Runtime) -> ModelSpec:
    if stored and stored.source == IMPORTED:
        raise OnesenseError(f"{model.shown_as!r} names imported images here. Use another --label.")
    if is_function(model.name):
        kept = stored if stored and stored.source == FUNCTION else ModelSpec(source=FUNCTION)
        return replace(kept, weights=pin_function(model.name, f"model {model.shown_as}"))
    if model.is_openai or model.name == OPENAI:
        return _served(model, stored if stored and stored.source == OPENAI else None)
    if model.name in plugin_names(MODELS):
        if model.name in ("diffusers", "providers"):
            raise OnesenseError(f"{model.name!r} is not a model. Give a preset, Hub id or path.")
        return stored if stored and stored.source == model.name else ModelSpec(source=model.name)
    preset = PRESETS.get(model.name)
    if stored and stored.weights and stored.preset == (model.name if preset else None):
        if preset or (stored.provider and stored.weights.name == model.name):
            return stored
        if not stored.is_remote and not model.provider:
            return replace(stored, weights=pin(model.name, stored.weights))
    if model.provider:  # A provider serves the weights it has, so no revision can be pinned.
        name = preset.weights.name if preset and preset.weights else model.name
        return replace(preset or ModelSpec(source=""), source="providers", weights=Weights(name))
    if preset is None:
        return ModelSpec(source="diffusers", weights=_pin_or_suggest(model.name))
    slow_half = preset.dtype == "float16" and runtime.torch_device() == "cpu"
    return replace(preset, weights=_pinned(preset), dtype="float32" if slow_half else preset.dtype)


def _served(model: Model, stored: ModelSpec | None) -> ModelSpec:
    if not (name := model.name.partition(":")[2].strip()):
        raise OnesenseError("Name the server's model, as in --model openai:gpt-image-2.6-flare.")
    spec = stored or ModelSpec(source=OPENAI)
    kept = spec.weights.url if spec.weights else None
    url = model.url or kept or os.environ.get("OPENAI_BASE_URL") or OPENAI_URL
    weights = pin(name, spec.weights, quantize=model.quantize, url=url, fields=model.fields)
    return replace(spec, weights=weights)


def _pinned(preset: ModelSpec) -> Weights:
    assert preset.weights
    return preset.weights if preset.weights.revision else pin(preset.weights.name)


def _pin_or_suggest(name: str) -> Weights:
    if "/" not in name and not Path(name).exists():
        presets = ", ".join(preset for preset in PRESETS if ":" not in preset)
        raise OnesenseError(
            f"Unknown model {name!r}. Give a Hub id such as owner/name, a folder, a checkpoint"
            f" file, openai:NAME, pictograms, or a preset: {presets}."
        )
    return pin(name)


def _short(name: str) -> str:
    """A local model is shown by its own name, since reports are shared and paths are private."""
    path = Path(name)
    if not path.exists():
        return name
    return path.stem if path.is_file() else path.resolve().name
