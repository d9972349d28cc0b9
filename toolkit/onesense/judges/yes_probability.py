"""Scores each reading by a vision-language model's probability of "yes" to its question."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from PIL import Image
from pydantic import Field

from onesense.core.nouns import Case
from onesense.core.runtime import Runtime
from onesense.judges import Assessment
from onesense.models.language import VisionModel, load_vision_model
from onesense.models.weights import Weights

DEFAULT_MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"
ANSWERS_QUESTIONS = True


@dataclass(frozen=True)
class Settings:
    threshold: float = 0.5
    instruction: str = "Answer Yes or No."
    image_side: Annotated[int, Field(ge=16)] = 512
    # Where "yes" and "no" together are less likely than this, the model is not answering.
    least_answer_probability: float = 0.05


def load(weights: Weights, settings: Settings, runtime: Runtime) -> "YesProbabilityJudge":
    return YesProbabilityJudge(load_vision_model(weights, runtime, settings.image_side), settings)


class YesProbabilityJudge:
    def __init__(self, model: VisionModel, settings: Settings) -> None:
        self._model, self._settings = model, settings

    def assess(self, case: Case, pictures: Sequence[Image.Image]) -> list[Assessment]:
        return [self._assess_one(case, picture) for picture in pictures]

    def _assess_one(self, case: Case, picture: Image.Image) -> Assessment:
        questions = [f"{r.question}\n{self._settings.instruction}" for r in case.readings]
        scores: dict[str, float] = {}
        raw: dict[str, list[float] | list[str]] = {}
        answers = self._model.yes_no(picture, questions)
        for reading, (yes, no) in zip(case.readings, answers, strict=True):
            if not yes + no > self._settings.least_answer_probability:
                return Assessment(
                    error=f"the model said neither yes nor no to {reading.question!r}"
                )
            scores[reading.id] = yes / (yes + no)
            raw[reading.id] = [round(yes, 6), round(no, 6)]
        return Assessment(scores, raw)
