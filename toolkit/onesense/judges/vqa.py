"""The TAB paper's judge: ViLT, or another classifier over answers, is asked each question."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass

from PIL import Image

from onesense.core.errors import OnesenseError
from onesense.core.nouns import Case
from onesense.core.runtime import Runtime
from onesense.judges import Assessment
from onesense.models.weights import Weights

DEFAULT_MODEL = "dandelin/vilt-b32-finetuned-vqa"
ANSWERS_QUESTIONS = True


@dataclass(frozen=True)
class Settings:
    threshold: float = 0.5


def load(weights: Weights, settings: Settings, runtime: Runtime) -> "VqaJudge":
    return VqaJudge(weights, runtime)


class VqaJudge:
    def __init__(self, weights: Weights, runtime: Runtime) -> None:
        from transformers import AutoModelForVisualQuestionAnswering, AutoProcessor

        from onesense.models.pretrained import load_pretrained

        self._model, self._processor = load_pretrained(
            AutoModelForVisualQuestionAnswering, AutoProcessor, weights, runtime
        )
        self._answers = self._model.config.id2label
        index = {answer: number for number, answer in self._answers.items()}
        if not {"yes", "no"} <= index.keys():
            raise OnesenseError(f"{weights.name} has no 'yes' and 'no' among its answers.")
        self._yes_and_no = [index["yes"], index["no"]]
        self._lock = threading.Lock()

    def assess(self, case: Case, pictures: Sequence[Image.Image]) -> list[Assessment]:
        return [self._assess_one(case, picture) for picture in pictures]

    def _assess_one(self, case: Case, picture: Image.Image) -> Assessment:
        with self._lock:
            inputs = self._processor(
                images=[picture] * len(case.readings),
                text=[reading.question for reading in case.readings],
                padding=True,
                truncation=True,
                max_length=self._model.config.max_position_embeddings,
                return_tensors="pt",
            )
        logits = self._model(**inputs.to(self._model.device, dtype=self._model.dtype)).logits
        answers = [str(self._answers[number]) for number in logits.argmax(-1).tolist()]
        if other := set(answers) - {"yes", "no"}:
            return Assessment(raw={"answers": answers}, error=f"the model answered {min(other)!r}")
        yes = logits[:, self._yes_and_no].float().softmax(-1)[:, 0].tolist()
        scores = {reading.id: score for reading, score in zip(case.readings, yes, strict=True)}
        return Assessment(scores, {"answers": answers})
