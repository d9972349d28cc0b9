"""From a spec to the arguments of a pipeline's call, whose names differ from class to class."""

import logging
from dataclasses import replace
from typing import Any

from onesense.core.errors import OnesenseError
from onesense.models.generators import ModelSpec
from onesense.models.pipeline_calls import call_defaults, uses_negative_prompt

logger = logging.getLogger(__name__)

_ARGUMENTS = {
    "steps": "num_inference_steps",
    "guidance": "guidance_scale",
    "max_sequence_length": "max_sequence_length",
    "negative_prompt": "negative_prompt",
}
# These would draw another prompt or size than the one asked for. The first also depends on
# which optional packages are installed.
_AS_ASKED = {
    "clean_caption": False,
    "skip_text_cleaning": True,
    "use_resolution_binning": False,
    "enable_prompt_rewrite": False,
    "use_pe": False,
}
# Qwen-Image is guided only when it is given a negative prompt. This one is its card's.
_BLANK_NEGATIVE = " "


def with_call_defaults(spec: ModelSpec, kind: Any) -> ModelSpec:
    defaults = call_defaults(kind)
    if spec.negative_prompt and not uses_negative_prompt(kind, {"guidance_scale": float("inf")}):
        raise OnesenseError(f"{kind.__name__} does not use a negative prompt.")
    if spec.size and "height" not in defaults:
        raise OnesenseError(f"{kind.__name__} draws at one size. Leave out --size.")
    settings: dict[str, Any] = {}
    if _has_true_guidance(kind):
        scale = defaults["true_cfg_scale"] if spec.guidance is None else spec.guidance
        settings = {"guidance": scale, "true_cfg_scale": scale}
    for name, argument in _ARGUMENTS.items():
        if name in settings:
            continue
        if argument not in defaults:
            settings[name] = None
            if name in ("steps", "guidance") and getattr(spec, name) is not None:
                logger.warning("%s takes no --%s, so it is left out.", kind.__name__, name)
        elif getattr(spec, name) is None:
            settings[name] = defaults[argument]
    return replace(spec, **settings)


def pipeline_arguments(pipeline: Any, spec: ModelSpec) -> dict[str, Any]:
    defaults = call_defaults(pipeline)
    given = {argument: getattr(spec, name) for name, argument in _ARGUMENTS.items()}
    given |= {"height": spec.size, "width": spec.size}
    if spec.true_cfg_scale is not None:
        given |= {"true_cfg_scale": spec.true_cfg_scale, "guidance_scale": None}
        if spec.true_cfg_scale > 1:
            given["negative_prompt"] = spec.negative_prompt or _BLANK_NEGATIVE
    elif _has_true_guidance(pipeline) and not spec.negative_prompt:
        logger.warning("This run's model is unguided, and stays so. A new --label is guided.")
        given["true_cfg_scale"] = 1.0
    arguments = {name: value for name, value in given.items() if value is not None}
    if "intermediate_timesteps" in defaults and spec.steps != 2:
        arguments["intermediate_timesteps"] = None  # SanaSprint's default suits two steps only.
    if schedule := defaults.get("guidance_schedule"):  # Ideogram 4 has a scale for each step.
        steps = spec.steps or len(schedule)
        stretched = [schedule[step * len(schedule) // steps] for step in range(steps)]
        arguments["guidance_schedule"] = stretched if spec.guidance is None else None
    return arguments | {name: value for name, value in _AS_ASKED.items() if name in defaults}


def _has_true_guidance(pipeline: Any) -> bool:
    """Whether guidance is `true_cfg_scale`, and `guidance_scale` is absent or does nothing."""
    defaults = call_defaults(pipeline)
    return "true_cfg_scale" in defaults and defaults.get("guidance_scale") is None
