"""What the rest of the toolkit asks of a language model or a vision-language model."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from PIL import Image

from onesense.core.errors import ItemError
from onesense.core.runtime import Runtime
from onesense.models.weights import Weights

DEFAULT_LANGUAGE_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"

Message = dict[str, str]


@dataclass(frozen=True)
class Sampling:
    """Every sampling setting. A model's own defaults never apply. Temperature 0 is greedy."""

    temperature: float
    top_p: float
    max_tokens: int


@dataclass(frozen=True)
class Reply:
    text: str
    finished: bool = True

    def answer(self) -> str:
        """The text after any hidden reasoning, or ItemError where there is no whole answer."""
        if not self.finished:
            raise ItemError("the reply was cut off by the length limit")
        # Some chat templates open <think> themselves, so only its end may be in the reply.
        text = self.text.rpartition("</think>")[2].strip()
        if "<think>" in text:
            raise ItemError("the reply never closed its <think> block")
        if not text:
            raise ItemError("the reply was empty")
        return text


class LanguageModel(Protocol):
    def chat(self, messages: Sequence[Message], sampling: Sampling, seed: int) -> Reply: ...

    def complete(self, texts: Sequence[str], stop: str, max_tokens: int) -> list[Reply]:
        """The greedy continuation of each text, up to `stop`."""


@dataclass(frozen=True)
class Conversation:
    """One conversation: its picture's index, its seed, and the turns after the opening request."""

    picture: int
    seed: int
    turns: tuple[str, ...] = ()


Talk = Conversation  # Its name in 0.1.
Discussion = Callable[[Sequence[Conversation], Sampling], list[Reply]]


class VisionModel(Protocol):
    def yes_no(self, picture: Image.Image, questions: Sequence[str]) -> list[tuple[float, float]]:
        """For each question, the probabilities that the answer starts with "yes" and with "no"."""

    def discuss(self, pictures: Sequence[Image.Image], request: str) -> Discussion:
        """Takes each picture in once. The result continues any conversations about them."""


def picture_messages(image_part: dict[str, Any], turns: Sequence[str]) -> list[dict[str, Any]]:
    """The user's and the model's turns alternate, and the first comes with the image."""
    return [
        {
            "role": "assistant" if index % 2 else "user",
            "content": [*([] if index else [image_part]), {"type": "text", "text": turn}],
        }
        for index, turn in enumerate(turns)
    ]


def answer_word(token: str) -> str:
    """One spelling for "Yes", " yes", "YES" and the tokenizers' marked forms of them."""
    return re.sub(r"^[\sĠ▁]+", "", token).rstrip().casefold()


def load_language_model(weights: Weights, runtime: Runtime) -> LanguageModel:
    if weights.url:
        from onesense.models.served import ServedModel

        return ServedModel(weights, runtime)
    from onesense.models.local_language import LocalLanguageModel

    return LocalLanguageModel(weights, runtime)


def load_vision_model(weights: Weights, runtime: Runtime, image_side: int) -> VisionModel:
    if weights.url:
        from onesense.models.served import ServedModel

        return ServedModel(weights, runtime, image_side)
    from onesense.models.local_vision import LocalVisionModel

    return LocalVisionModel(weights, runtime, image_side)
