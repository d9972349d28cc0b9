"""Loading tokenizers and processors so that torchvision is neither needed nor used."""

from typing import Any

import transformers
from transformers import AutoConfig, AutoImageProcessor, AutoProcessor, ProcessorMixin
from transformers.video_processing_utils import VideoProcessorMixin

from onesense.models.weights import Weights


def load_processor(kind: Any, weights: Weights, subfolder: str = "") -> Any:
    place = {"revision": weights.hub_revision, "subfolder": subfolder}
    if kind is AutoImageProcessor:
        # torchvision resizes differently, and would be chosen wherever it is installed.
        return kind.from_pretrained(weights.name, backend="pil", **place)
    if kind is AutoProcessor:
        kind = _processor_class(AutoConfig.from_pretrained(weights.name, **place))
    elif not issubclass(kind, ProcessorMixin):
        return kind.from_pretrained(weights.name, **place)
    parts = {"image_processor": load_processor(AutoImageProcessor, weights, subfolder)}
    if _takes_video(kind):
        kind, parts["video_processor"] = without_video(kind), VideoProcessorMixin()
    return kind.from_pretrained(weights.name, **parts, **place)


def without_video(kind: Any) -> Any:
    """`kind`, taking a blank for its video processor. All real ones need torchvision."""

    def check(self: Any, name: str, part: Any) -> None:
        if name != "video_processor":
            kind.check_argument_for_proper_class(self, name, part)

    return type(kind.__name__, (kind,), {"check_argument_for_proper_class": check})


def _processor_class(config: Any) -> Any:
    # SmolVLM2's own is Idefics3's plus videos, for whose timestamps it demands num2words.
    if config.model_type == "smolvlm":
        return transformers.Idefics3Processor
    kind = transformers.PROCESSOR_MAPPING.get(type(config), None)
    return kind if _takes_video(kind) else AutoProcessor


def _takes_video(kind: Any) -> bool:
    is_processor = isinstance(kind, type) and issubclass(kind, ProcessorMixin)
    return is_processor and "video_processor" in kind.get_attributes()
