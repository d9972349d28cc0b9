"""Where clarifying questions come from."""

from dataclasses import dataclass
from typing import Literal

from onesense.core.vocabulary import Vocabulary
from onesense.detection import detect_if_readable
from onesense.prompts.questions.few_shot import Mode, Shot

Source = Literal["readings", "detector", "few-shot"]


@dataclass(frozen=True)
class Clarifier:
    """The case's own readings, detection, or a language model."""

    source: Source = "readings"
    mode: Mode = "setups"
    shots: tuple[Shot, ...] = ()


def from_detection(prompt: str, mode: Mode, vocabulary: Vocabulary) -> list[str]:
    readings = [
        reading for found in detect_if_readable(prompt, vocabulary) for reading in found.readings
    ]
    if mode == "setups":
        return [reading.phrase for reading in readings]
    return [reading.question for reading in readings[: 1 if mode == "question" else None]]
