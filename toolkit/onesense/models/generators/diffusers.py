"""Images from a diffusers pipeline on this machine."""

import inspect
import threading
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from PIL import Image

from onesense.core.errors import OnesenseError
from onesense.core.runtime import Runtime
from onesense.models.generators import ModelSpec, Rendering, _pipelines

_ARGUMENTS = {
    "steps": "num_inference_steps",
    "guidance": "guidance_scale",
    "max_sequence_length": "max_sequence_length",
    "negative_prompt": "negative_prompt",
}
# PixArt would clean captions only where optional packages are installed, and would swap the
# size asked for with the nearest one it was trained on.
_ALWAYS_OFF = ("clean_caption", "use_resolution_binning")
_KANDINSKY_TOKENS = 128  # Fixed in that pipeline's source.


def prepare(spec: ModelSpec, runtime: Runtime) -> ModelSpec:
    """Write the pipeline's defaults into the spec, so that a library update cannot move them."""
    assert spec.weights
    _pipelines.check_placement(spec, runtime)
    base = spec.base
    if _pipelines.is_checkpoint_file(spec.weights):
        base = base or _pipelines.infer_base(spec.weights)
    elif base:
        raise OnesenseError("--base goes with a single checkpoint file as --model.")
    kind = _pipelines.pipeline_class(_pipelines.pipeline_index(base or spec.weights))
    if spec.dtype is None:
        half = "bfloat16" if "transformer" in inspect.signature(kind).parameters else "float16"
        spec = replace(spec, dtype="float32" if runtime.torch_device() == "cpu" else half)
    return with_call_defaults(replace(spec, base=base), kind)


def with_call_defaults(spec: ModelSpec, kind: Any) -> ModelSpec:
    parameters = inspect.signature(kind.__call__).parameters
    # Flux takes a negative prompt but ignores it at its default true_cfg_scale of 1.
    true_cfg = parameters.get("true_cfg_scale")
    ignores_negative = "negative_prompt" not in parameters or (true_cfg and true_cfg.default == 1)
    if spec.negative_prompt and ignores_negative:
        raise OnesenseError(f"{kind.__name__} does not use a negative prompt.")
    settings: dict[str, Any] = {}
    for name, argument in _ARGUMENTS.items():
        if argument not in parameters:
            settings[name] = None
        elif getattr(spec, name) is None:
            settings[name] = parameters[argument].default
    return replace(spec, **settings)


def load(spec: ModelSpec, runtime: Runtime) -> "DiffusersGenerator":
    return DiffusersGenerator(_pipelines.load_pipeline(spec, runtime), spec)


def pipeline_arguments(pipeline: Any, spec: ModelSpec) -> dict[str, Any]:
    parameters = inspect.signature(pipeline.__call__).parameters
    given = {argument: getattr(spec, name) for name, argument in _ARGUMENTS.items()}
    given |= {"height": spec.size, "width": spec.size}
    arguments = {name: value for name, value in given.items() if value is not None}
    return arguments | {name: False for name in _ALWAYS_OFF if name in parameters}


class DiffusersGenerator:
    def __init__(self, pipeline: Any, spec: ModelSpec) -> None:
        self._pipeline, self._spec = pipeline, spec
        self._arguments = pipeline_arguments(pipeline, spec)
        if hasattr(pipeline, "encode_prompt"):
            pipeline.encode_prompt = _remembering_last(pipeline.encode_prompt)
        self._lock = threading.Lock()  # A pipeline's scheduler holds the state of one call.

    def render(self, prompt: str, seeds: Sequence[int]) -> list[Rendering]:
        # A batch holds one prompt: CogView4 pads without a mask, so neighbours would change images.
        arguments = self._arguments
        with self._lock:
            warnings = self._truncation_warnings(prompt)
            try:
                output = self._pipeline(
                    prompt=prompt,
                    num_images_per_prompt=len(seeds),
                    generator=[torch.Generator("cpu").manual_seed(seed) for seed in seeds],
                    output_type="np",  # NaN is still visible here; a PIL image would hide it.
                    **arguments,
                )
            except torch.OutOfMemoryError:
                raise  # The stage halves the batch.
            except (ValueError, RuntimeError, IndexError) as error:
                kind = type(self._pipeline).__name__
                raise OnesenseError(f"{kind} failed with {arguments}: {error}") from error
        return [_rendering(pixels, warnings) for pixels in output.images]

    def _truncation_warnings(self, prompt: str) -> tuple[str, ...]:
        warnings = []
        for suffix in ("", "_2", "_3", "_4"):
            tokenizer = getattr(self._pipeline, f"tokenizer{suffix}", None)
            encoder = getattr(self._pipeline, f"text_encoder{suffix}", None)
            if tokenizer is None or encoder is None:
                continue
            limit = self._spec.max_sequence_length or tokenizer.model_max_length
            if "CLIP" in type(encoder).__name__:
                limit = tokenizer.model_max_length
            elif type(self._pipeline).__name__.startswith("Kandinsky3"):
                limit = _KANDINSKY_TOKENS
            tokens = len(tokenizer(prompt, verbose=False).input_ids)
            if tokens > limit:
                warnings.append(
                    f"text_encoder{suffix} reads {limit} of the prompt's {tokens} tokens"
                    " and never sees its end"
                )
        return tuple(warnings)


def _remembering_last(encode_prompt: Callable[..., Any]) -> Callable[..., Any]:
    """A prompt's seeds are drawn one after another, so the text encoders need to run only once."""
    last: dict[str, Any] = {}

    def encode(*positional: Any, **named: Any) -> Any:
        if any(torch.is_tensor(value) for value in (*positional, *named.values())):
            return encode_prompt(*positional, **named)
        if (request := repr((positional, named))) not in last:
            last.clear()
            last[request] = encode_prompt(*positional, **named)
        return deepcopy(last[request])  # A pipeline may change its embeddings in place.

    return encode


def _rendering(pixels: np.ndarray[Any, Any], warnings: tuple[str, ...]) -> Rendering:
    if not np.isfinite(pixels).all():
        return Rendering(None, warnings, "the image has NaN values; try a wider --dtype")
    return Rendering.checked(Image.fromarray((pixels * 255).round().astype("uint8")), warnings)
