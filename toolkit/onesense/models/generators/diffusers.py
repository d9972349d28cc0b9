"""Images from a diffusers pipeline on this machine."""

import inspect
import logging
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy, deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from PIL import Image

from onesense.core.errors import OnesenseError, unknown
from onesense.core.progress import is_out_of_memory
from onesense.core.runtime import Runtime
from onesense.models.generators import ModelSpec, Rendering, _pipelines
from onesense.models.generators._checkpoints import marked_scheduler_settings
from onesense.models.generators._classes import (
    pipeline_arguments,
    truncation_warnings,
    with_call_defaults,
)
from onesense.models.pipeline_calls import (
    built_in_negative_prompt,
    call_defaults,
    uses_negative_prompt,
)

logger = logging.getLogger(__name__)

_PREDICTION_TYPES = ("epsilon", "v_prediction")
_BFLOAT16_UNETS = ("StableCascade", "DreamLite")


def prepare(spec: ModelSpec, runtime: Runtime) -> ModelSpec:
    """Write the pipeline's defaults into the spec, so that a library update cannot move them."""
    assert spec.weights
    _pipelines.check_placement(spec, runtime)
    if spec.prediction_type not in (None, *_PREDICTION_TYPES):
        raise unknown("prediction type", str(spec.prediction_type), _PREDICTION_TYPES)
    if marked := marked_scheduler_settings(spec.weights).get("prediction_type"):
        spec = replace(spec, prediction_type=spec.prediction_type or str(marked))
    spec = replace(spec, base=_pipelines.base_of(spec))
    *_, kind = _pipelines.described(spec)
    if spec.dtype is None:
        spec = replace(spec, dtype="float32" if runtime.torch_device() == "cpu" else _half(kind))
    return with_call_defaults(spec, kind)


def _half(kind: Any) -> str:
    is_transformer = "transformer" in inspect.signature(kind).parameters
    return "bfloat16" if is_transformer or kind.__name__.startswith(_BFLOAT16_UNETS) else "float16"


def load(spec: ModelSpec, runtime: Runtime) -> "DiffusersGenerator":
    return DiffusersGenerator(_pipelines.load_pipeline(spec, runtime), spec)


class DiffusersGenerator:
    def __init__(self, pipeline: Any, spec: ModelSpec) -> None:
        self._pipeline, self._spec = pipeline, spec
        self._arguments = pipeline_arguments(pipeline, spec)
        self._draws_batches = "num_images_per_prompt" in call_defaults(pipeline)
        self.uses_negative_prompt = uses_negative_prompt(pipeline, self._arguments)
        if spec.negative_prompt and not self.uses_negative_prompt:
            logger.warning("The negative prompt does nothing, as this model runs unguided.")
        if spec.size and pipeline.__class__.__name__ == "HiDreamImagePipeline":
            # It scales any size that it is asked for to this one's area.
            pipeline.default_sample_size = spec.size // pipeline.vae_scale_factor
        if hasattr(pipeline, "encode_prompt"):
            pipeline.encode_prompt = _remembering_last(pipeline.encode_prompt)
        self._lock = threading.Lock()  # A pipeline's scheduler holds the state of one call.

    def render(self, prompt: str, seeds: Sequence[int]) -> list[Rendering]:
        return self._render(prompt, seeds, self._arguments)

    def render_steered(self, prompt: str, negative: str, seeds: Sequence[int]) -> list[Rendering]:
        own = self._spec.negative_prompt
        own = built_in_negative_prompt(self._pipeline) if own is None else own.strip()
        both = ", ".join(filter(None, (own, negative)))
        return self._render(prompt, seeds, self._arguments | {"negative_prompt": both})

    def _render(
        self, prompt: str, seeds: Sequence[int], arguments: dict[str, Any]
    ) -> list[Rendering]:
        # A batch holds one prompt: CogView4 pads without a mask, so neighbours would change images.
        calls = [seeds] if self._draws_batches else [[seed] for seed in seeds]
        with self._lock:
            warnings = truncation_warnings(self._pipeline, prompt, self._spec.max_sequence_length)
            images = [image for call in calls for image in self._call(prompt, call, arguments)]
        return [_rendering(pixels, warnings) for pixels in images]

    def _call(self, prompt: str, seeds: Sequence[int], arguments: dict[str, Any]) -> Any:
        generators = [torch.Generator("cpu").manual_seed(seed) for seed in seeds]
        batch = {"num_images_per_prompt": len(seeds)} if self._draws_batches else {}
        try:
            with _restored_on_failure(self._pipeline):
                output = self._pipeline(
                    prompt=prompt,
                    generator=generators if len(seeds) > 1 else generators[0],
                    output_type="np",  # NaN is still visible here; a PIL image would hide it.
                    **batch,
                    **arguments,
                )
        except (ValueError, RuntimeError, IndexError) as error:
            if is_out_of_memory(error):
                raise  # The stage halves the batch.
            kind = self._pipeline.__class__.__name__
            raise OnesenseError(f"{kind} failed with {arguments}: {error}") from error
        return output[0]  # Most classes call it `images`, but not all.


class LivePipeline(DiffusersGenerator):
    """A pipeline that the caller holds. It draws in evaluation mode, and is left as it was."""

    def __init__(self, pipeline: Any, spec: ModelSpec) -> None:
        own = copy(pipeline)
        vars(own)["scheduler"] = deepcopy(pipeline.scheduler)
        own.set_progress_bar_config(disable=True)
        super().__init__(own, spec)
        parts = (part for part in pipeline.components.values() if hasattr(part, "modules"))
        self._modules = [module for part in parts for module in part.modules()]

    def _call(self, prompt: str, seeds: Sequence[int], arguments: dict[str, Any]) -> Any:
        training = [module for module in self._modules if module.training]
        try:
            for module in training:
                module.training = False
            return super()._call(prompt, seeds, arguments)
        finally:
            for module in training:
                module.training = True


@contextmanager
def _restored_on_failure(pipeline: Any) -> Iterator[None]:
    """SDXL widens its autoencoder to decode, and narrows it again only if that succeeds."""
    vae = getattr(pipeline, "vae", None)
    dtype = getattr(vae, "dtype", None)
    try:
        yield
    except RuntimeError as error:
        traceback.clear_frames(error.__traceback__)  # They hold the failed call's activations.
        if vae is not None and vae.dtype != dtype:
            vae.to(dtype=dtype)
        pipeline.maybe_free_model_hooks()  # Under offload, the part that failed is on the GPU.
        raise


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
