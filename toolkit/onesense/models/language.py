"""What the rest of the toolkit asks of a language model or a vision-language model."""

from collections.abc import Sequence
from typing import Protocol

from PIL import Image

from onesense.core.runtime import Runtime
from onesense.models.messages import Conversation, Discussion, JsonSchema, Message, Reply, Sampling
from onesense.models.weights import Weights

DEFAULT_LANGUAGE_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"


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


Talk = Conversation  # Its name in 0.1.


class VisionModel(Protocol):
    def yes_no(self, picture: Image.Image, questions: Sequence[str]) -> list[tuple[float, float]]:
        """For each question, the probabilities that the answer starts with "yes" and with "no"."""

    def discuss(self, pictures: Sequence[Image.Image], request: str) -> Discussion:
        """Takes each picture in once. The result continues any conversations about them."""


def load_language_model(weights: Weights, runtime: Runtime) -> LanguageModel:
    if weights.url:
        from onesense.models.servers.served import ServedModel

        return ServedModel(weights, runtime)
    from onesense.models.local.causal import LocalLanguageModel

    return LocalLanguageModel(weights, runtime)


def load_vision_model(weights: Weights, runtime: Runtime, image_side: int) -> VisionModel:
    if weights.url:
        from onesense.models.servers.served import ServedModel

        return ServedModel(weights, runtime, image_side)
    from onesense.models.local.vision import LocalVisionModel

    return LocalVisionModel(weights, runtime, image_side)
