"""Which of diffusers' pipeline classes draw an image from text alone."""

import inspect
import re
from typing import Any

import diffusers

from onesense.core.errors import OnesenseError
from onesense.models.pipeline_calls import call_defaults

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
