"""What a call to a diffusers pipeline will do, read from its signature. This needs no torch."""

import inspect
from collections.abc import Mapping
from typing import Any

# These count guidance from 0, where the others count it from 1.
_GUIDED_ABOVE_ZERO = ("ZImage", "Krea2")


def call_defaults(pipeline: Any) -> dict[str, Any]:
    """Each named parameter of a pipeline or its class. A required one maps to `Parameter.empty`."""
    parameters = inspect.signature(_class_of(pipeline).__call__).parameters.values()
    return {
        parameter.name: parameter.default
        for parameter in parameters
        if parameter.name != "self"
        and parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    }


def uses_negative_prompt(pipeline: Any, arguments: Mapping[str, Any]) -> bool:
    """Whether a negative prompt would change the image of a call with these keyword arguments.

    Most pipelines accept one, and ignore it unless they run classifier-free guidance. Given a
    class, this cannot see that a particular checkpoint was distilled to run without it.
    """
    defaults = call_defaults(pipeline)
    if "negative_prompt" not in defaults:
        return False
    unet_config = getattr(getattr(pipeline, "unet", None), "config", None)
    if getattr(unet_config, "time_cond_proj_dim", None) is not None:
        return False
    if hasattr(pipeline, "guider"):
        return pipeline.guider is not None and pipeline.guider.num_conditions > 1
    unguided = 0 if _class_of(pipeline).__name__.startswith(_GUIDED_ABOVE_ZERO) else 1
    for scale in ("true_cfg_scale", "guidance_scale", "prior_guidance_scale"):
        if scale in defaults:
            return (arguments.get(scale, defaults[scale]) or 0) > unguided
    return True


def built_in_negative_prompt(pipeline: Any) -> str | None:
    """What Cosmos2 and BriaFibo2 use when given none, and lose when given one."""
    module = inspect.getmodule(inspect.unwrap(_class_of(pipeline).__call__))
    return getattr(module, "DEFAULT_NEGATIVE_PROMPT", None)


def _class_of(pipeline: Any) -> Any:
    """`__class__` sees through a guard, and `type` does not."""
    return pipeline if isinstance(pipeline, type) else pipeline.__class__
