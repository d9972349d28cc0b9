"""How pipeline classes differ: which draw from text, what they take, and how much they read."""

import inspect
import logging
import re
from dataclasses import replace
from typing import Any

import diffusers
from transformers import ProcessorMixin

from onesense.core.errors import OnesenseError
from onesense.models.generators import ARGUMENT_NAMES, ModelSpec
from onesense.models.pipeline_calls import call_defaults, uses_negative_prompt

logger = logging.getLogger(__name__)
# These repositories hold a decoder, and their cards name the prior that goes before it.
_WITH_PRIOR = {
    "KandinskyPipeline": "KandinskyCombinedPipeline",
    "KandinskyV22Pipeline": "KandinskyV22CombinedPipeline",
    "StableCascadeDecoderPipeline": "StableCascadeCombinedPipeline",
    "WuerstchenDecoderPipeline": "WuerstchenCombinedPipeline",
}
# A signature cannot tell these apart: their input image defaults to None, as FLUX.2's does.
_NEEDS_AN_IMAGE = re.compile(
    "Control|Adapter|Edit|Pix2Pix|2Img|Upscale|SuperResolution|Refiner|Layered|GLIGEN"
)
_NOT_ONE_IMAGE = re.compile("Prior|Video|LDM3D|UniDiffuser")
_OTHER_TASKS = {"mask_image", "num_frames", "video_length", "frame_size"}
_ARGUMENTS = ARGUMENT_NAMES | {"max_sequence_length": "max_sequence_length"}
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
# Fixed in these pipelines' source, by class and encoder.
_FIXED_LIMITS = {
    ("Kandinsky3Pipeline", ""): 128,
    ("HunyuanDiTPipeline", ""): 77,
    ("HunyuanDiTPipeline", "_2"): 256,
    ("HunyuanImagePipeline", ""): 1000,
}
_READS_QUOTED_TEXT_ONLY = ("HunyuanImagePipeline", "_2")
_HIDREAM_CLIP_TOKENS = 218


def pipeline_class(name: str) -> Any:
    # An image-to-image or inpainting save of a model opens as its text-to-image pipeline.
    # Lumina's classes once had Text2Img in their names.
    plain = re.sub("Img2Img|Inpaint|Text2Img", "", name)
    kind = getattr(diffusers, _WITH_PRIOR.get(plain, plain), None)
    if not (inspect.isclass(kind) and issubclass(kind, diffusers.DiffusionPipeline)):
        raise OnesenseError(
            f"{name} is not a text-to-image pipeline that diffusers {diffusers.__version__} knows."
        )
    if not _draws_from_text(kind):
        raise OnesenseError(f"{name} is not a text-to-image pipeline.")
    return kind


def _draws_from_text(kind: Any) -> bool:
    defaults = call_defaults(kind)
    required = {name for name, value in defaults.items() if value is inspect.Parameter.empty}
    return (
        {"prompt", "generator", "output_type"} <= defaults.keys()
        and required <= {"prompt"}
        and bool({"height", "num_images_per_prompt"} & defaults.keys())
        and not _OTHER_TASKS & defaults.keys()
        and not _NEEDS_AN_IMAGE.search(kind.__name__)
        and not _NOT_ONE_IMAGE.search(kind.__name__)
    )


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


def truncation_warnings(pipeline: Any, prompt: str, most: int | None) -> tuple[str, ...]:
    """`most` is the call's `max_sequence_length`."""
    warnings, kind = [], pipeline.__class__.__name__
    for suffix in ("", "_2", "_3", "_4"):
        tokenizer = getattr(pipeline, f"tokenizer{suffix}", None)
        encoder = getattr(pipeline, f"text_encoder{suffix}", None)
        if tokenizer is None or encoder is None or (kind, suffix) == _READS_QUOTED_TEXT_ONLY:
            continue
        text = _in_chat(pipeline, tokenizer, prompt)
        if isinstance(tokenizer, ProcessorMixin):  # It would take the text for an image's address.
            tokenizer = tokenizer.tokenizer
        limit = _FIXED_LIMITS.get((kind, suffix)) or most or tokenizer.model_max_length
        if "CLIP" in type(encoder).__name__:
            is_long = kind == "HiDreamImagePipeline"
            limit = min(limit, _HIDREAM_CLIP_TOKENS) if is_long else tokenizer.model_max_length
        tokens = len(tokenizer(text, verbose=False).input_ids)
        if tokens > limit:
            warnings.append(
                f"text_encoder{suffix} reads {limit} of the prompt's {tokens} tokens"
                " and never sees its end"
            )
    return tuple(warnings)


def _in_chat(pipeline: Any, processor: Any, prompt: str) -> str:
    """FLUX.2 puts a system message before the prompt, and counts it against the limit."""
    if not (hasattr(pipeline, "system_message") and getattr(processor, "chat_template", None)):
        return prompt
    turns = {"system": pipeline.system_message, "user": prompt}
    return processor.apply_chat_template(
        [{"role": r, "content": [{"type": "text", "text": text}]} for r, text in turns.items()],
        tokenize=False,
    )
