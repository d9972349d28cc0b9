"""What the rest of the toolkit asks of a language model or a vision-language model."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from PIL import Image

from onesense.core.errors import ItemError
from onesense.core.runtime import Runtime
from onesense.models.weights import Weights

DEFAULT_LANGUAGE_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"

Message = dict[str, str]
JsonSchema = Mapping[str, object]
SYSTEM_AS_USER = "the model has no system role, so the instruction opened the user's turn"

_REFUSAL = re.compile(
    r"(?:(?:(?:i['’]m|i am) (?:\w+ )?)?sorry|i apologi[sz]e|unfortunately|as an ai[\w ]*)?[,.!]? ?"
    r"(?:but )?i(?: can['’]?t| cannot| won['’]t| will not|(?:['’]m| am) (?:unable|not able) to) "
    r"(?:assist|comply|fulfil|provide|create|generate|write|produce|describe|analy[sz]e|do that"
    r"|help(?: you| with|\.|$))",
    re.IGNORECASE,
)
# A longer reply that opens in this way has usually gone on to do the task.
_LONGEST_REFUSAL = 400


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
        if len(text) <= _LONGEST_REFUSAL and _REFUSAL.match(text):
            raise ItemError(f"the model refused: {' '.join(text.split())}")
        return text


class LanguageModel(Protocol):
    def chat(
        self,
        messages: Sequence[Message],
        sampling: Sampling,
        seed: int,
        schema: JsonSchema | None = None,
    ) -> Reply:
        """A server that can will hold its reply to `schema`. The caller must still check it."""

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


def without_system_role(messages: Sequence[Message]) -> list[Message]:
    """An opening instruction becomes the start of the user's first turn."""
    if len(messages) < 2 or messages[0]["role"] != "system":
        return list(messages)
    system, first, *rest = messages
    return [{**first, "content": f"{system['content']}\n\n{first['content']}"}, *rest]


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
