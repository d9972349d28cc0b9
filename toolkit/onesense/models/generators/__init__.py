"""Sources of images. Each public module is one `ImageSource`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol, runtime_checkable

from PIL import Image

from onesense.core.plugins import MODELS, plugin_as
from onesense.core.runtime import Runtime
from onesense.models.weights import Weights

CONTROL = "pictograms"
IMPORTED = "imported"
OPENAI = "openai"
BLANK = "the image is blank; a safety filter may have removed it"
# A spec's settings by the names that diffusers gives them, as do servers other than OpenAI's.
ARGUMENT_NAMES = {
    "steps": "num_inference_steps",
    "guidance": "guidance_scale",
    "negative_prompt": "negative_prompt",
}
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
    prediction_type: str | None = None
    # Set where `guidance` reaches the pipeline under this name, as for Qwen-Image.
    true_cfg_scale: float | None = None
    # None, not False, so that it leaves the settings of other models as they were.
    ignores_seeds: Literal[True] | None = None

    @property
    def is_remote(self) -> bool:
        return bool(self.provider or (self.weights and self.weights.url))

    @property
    def is_control(self) -> bool:
        return CONTROL in (self.source, self.original_source)


@dataclass(frozen=True)
class Rendering:
    """A picture, or why there is none."""

    picture: Image.Image | None
    warnings: tuple[str, ...] = ()
    error: str | None = None
    revised_prompt: str | None = None

    @classmethod
    def checked(cls, picture: Image.Image, warnings: tuple[str, ...] = ()) -> "Rendering":
        if picture.getcolors(maxcolors=1):
            return cls(None, warnings, BLANK)
        return cls(picture, warnings)


class Generator(Protocol):
    def render(self, prompt: str, seeds: Sequence[int]) -> list[Rendering]:
        """One rendering for each seed. None depends on the other seeds."""


@runtime_checkable
class Steerable(Protocol):
    """A generator that may take a negative prompt for each image, on top of its spec's."""

    @property
    def uses_negative_prompt(self) -> bool: ...

    def render_steered(
        self, prompt: str, negative: str, seeds: Sequence[int]
    ) -> list[Rendering]: ...


@dataclass(frozen=True)
class ImageSource:
    load: Callable[[ModelSpec, Runtime], Generator]
    # Checks the model, and fills in what the spec leaves open.
    prepare: Callable[[ModelSpec, Runtime], ModelSpec] = lambda spec, runtime: spec


def generator_module(source: str) -> ImageSource:
    return plugin_as(ImageSource, MODELS, source)
