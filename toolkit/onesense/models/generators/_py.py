"""Images from a user's function, or from a diffusers pipeline that the caller holds."""

import logging
from collections.abc import Sequence
from copy import copy, deepcopy
from dataclasses import replace
from typing import Any

from PIL import Image

from onesense.core.errors import ItemError, OnesenseError
from onesense.core.pictures import as_viewed, is_black
from onesense.core.runtime import Runtime
from onesense.core.user_code import Function, load_function
from onesense.models.functions import is_pipeline
from onesense.models.generators import BLANK, Generator, ModelSpec, Rendering

logger = logging.getLogger(__name__)


def prepare(spec: ModelSpec, runtime: Runtime) -> ModelSpec:
    assert spec.weights
    if spec.lora or spec.base or spec.provider or spec.weights.quantize:
        raise OnesenseError("--lora, --base, --quantize and --provider do not apply to a function.")
    if is_pipeline(pipeline := load_function(spec.weights.name)):
        from onesense.models.generators.diffusers import with_call_defaults

        dtype = str(getattr(pipeline, "dtype", "")).removeprefix("torch.")
        return with_call_defaults(replace(spec, dtype=dtype), pipeline.__class__)
    load_function(spec.weights.name, "prompt", "seed")
    plain = ModelSpec(source=spec.source, weights=spec.weights)
    if spec != plain:
        logger.warning("A function is given the prompt and the seed. Other settings do not apply.")
    return plain


def load(spec: ModelSpec, runtime: Runtime) -> Generator:
    assert spec.weights
    draw = load_function(spec.weights.name)
    return LivePipeline(draw, spec) if is_pipeline(draw) else FunctionGenerator(draw)


class FunctionGenerator:
    def __init__(self, draw: Function) -> None:
        self._draw = draw

    def render(self, prompt: str, seeds: Sequence[int]) -> list[Rendering]:
        return [_rendering(self._draw(prompt, seed)) for seed in seeds]


def _rendering(returned: object) -> Rendering:
    if not isinstance(returned, Image.Image):
        raise ItemError(f"the function returned {type(returned).__name__}, not a PIL image")
    picture = as_viewed(returned)
    return Rendering(None, error=BLANK) if is_black(picture) else Rendering(picture)


class LivePipeline:
    """Draws in evaluation mode, and leaves the pipeline as a training loop had it."""

    def __init__(self, pipeline: Any, spec: ModelSpec) -> None:
        from onesense.models.generators.diffusers import DiffusersGenerator

        own = copy(pipeline)
        vars(own)["scheduler"] = deepcopy(pipeline.scheduler)
        own.set_progress_bar_config(disable=True)
        self._generator: Any = DiffusersGenerator(own, spec)
        parts = (part for part in pipeline.components.values() if hasattr(part, "modules"))
        self._modules = [module for part in parts for module in part.modules()]
        self.uses_negative_prompt = getattr(self._generator, "uses_negative_prompt", False)

    def render(self, prompt: str, seeds: Sequence[int]) -> list[Rendering]:
        return self._evaluating(self._generator.render, prompt, seeds)

    def render_steered(self, prompt: str, negative: str, seeds: Sequence[int]) -> list[Rendering]:
        return self._evaluating(self._generator.render_steered, prompt, negative, seeds)

    def _evaluating(self, render: Function, *arguments: object) -> list[Rendering]:
        training = [module for module in self._modules if module.training]
        try:
            for module in training:
                module.training = False
            return render(*arguments)
        finally:
            for module in training:
                module.training = True
