"""Images from a user's function, or from a diffusers pipeline that the caller holds."""

import logging
from collections.abc import Sequence
from dataclasses import replace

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
    if not is_pipeline(draw):
        return FunctionGenerator(draw)
    from onesense.models.generators.diffusers import LivePipeline

    return LivePipeline(draw, spec)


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
