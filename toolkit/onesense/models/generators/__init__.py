"""Sources of images. Each public module is one source.

A module has `prepare(spec, runtime)`, which checks the model and fills in what the spec leaves
open, and `load(spec, runtime)`, which returns a `Generator`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Protocol

from PIL import Image

from onesense.core.plugins import load_plugin
from onesense.models.weights import Weights

CONTROL = "pictograms"
IMPORTED = "imported"
CONTROL_NOTICE = (
    "pictograms is a control, not an image model: it retrieves one OpenMoji pictogram"
    " (CC BY-SA 4.0) for each prompt, so its duplicates are the judge's false alarms."
)


@dataclass(frozen=True, kw_only=True)
class ModelSpec:
    """Everything besides the prompt and the seed that decides an image."""

    source: str
    preset: str | None = None
    weights: Weights | None = None
    base: Weights | None = None
    lora: Weights | None = None
    lora_scale: float | None = None
    provider: str | None = None
    variant: str | None = None
    dtype: str | None = None
    size: int | None = None
    steps: int | None = None
    guidance: float | None = None
    negative_prompt: str | None = None
    max_sequence_length: int | None = None
    artwork: str | None = None
    # For images imported from a dataset: the source that made them.
    original_source: str | None = None

    @property
    def is_control(self) -> bool:
        return CONTROL in (self.source, self.original_source)


@dataclass(frozen=True)
class Rendering:
    """A picture, or why there is none."""

    picture: Image.Image | None
    warnings: tuple[str, ...] = ()
    error: str | None = None

    @classmethod
    def checked(cls, picture: Image.Image, warnings: tuple[str, ...] = ()) -> "Rendering":
        if picture.getcolors(maxcolors=1):
            return cls(None, warnings, "the image is blank; a safety filter may have removed it")
        return cls(picture, warnings)


class Generator(Protocol):
    def render(self, prompt: str, seeds: Sequence[int]) -> list[Rendering]:
        """One rendering for each seed. None depends on the other seeds."""


def generator_module(source: str) -> ModuleType:
    return load_plugin(__name__, "image source", source)
