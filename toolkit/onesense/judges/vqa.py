"""A small model made for answering questions is asked each one: BLIP, or the TAB paper's ViLT."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from PIL import Image

from onesense.core.errors import OnesenseError
from onesense.core.nouns import Case, Reading
from onesense.core.runtime import Runtime
from onesense.judges import Assessment, Judge
from onesense.models.weights import Weights, loading

if TYPE_CHECKING:
    from onesense.models.local.blip import Blip

DEFAULT_MODEL = "Salesforce/blip-vqa-base"
ANSWERS_QUESTIONS = True
# Where "yes" and "no" together are less likely than this, the model is not answering.
_LEAST_ANSWER = 0.05


@dataclass(frozen=True)
class Settings:
    threshold: float = 0.5


def load(weights: Weights, settings: Settings, runtime: Runtime) -> Judge:
    from transformers import AutoConfig

    from onesense.models.local.blip import Blip

    if weights.url:
        raise OnesenseError("vqa runs locally. For a server, use yes-probability.")
    with loading(weights):
        config = AutoConfig.from_pretrained(weights.name, revision=weights.hub_revision)
    if config.model_type == "blip":
        return BlipJudge(Blip(weights, runtime))
    return ClassifierJudge(weights, runtime)


def answered(
    model: "Blip", readings: Sequence[Reading], answers: Sequence[tuple[float, float]]
) -> Assessment:
    """The chance of "yes" against "no" for each reading's question."""
    scores: dict[str, float] = {}
    for reading, (yes, no) in zip(readings, answers, strict=True):
        if not yes + no > _LEAST_ANSWER:
            return Assessment(error=f"the model said neither yes nor no to {reading.question!r}")
        scores[reading.id] = yes / (yes + no)
    warnings = tuple(
        f"The judge read only the first {model.token_limit} tokens of the question {r.id!r:.60}."
        for r in readings
        if model.is_too_long(r.question)
    )
    return Assessment(scores, warnings=warnings)


class BlipJudge:
    def __init__(self, model: "Blip") -> None:
        self._model = model

    def assess(self, case: Case, pictures: Sequence[Image.Image]) -> list[Assessment]:
        questions = [reading.question for reading in case.readings]
        answers = self._model.yes_no(pictures, [questions] * len(pictures))
        return [answered(self._model, case.readings, own) for own in answers]


class ClassifierJudge:
    def __init__(self, weights: Weights, runtime: Runtime) -> None:
        from transformers import AutoModelForVisualQuestionAnswering, AutoProcessor

        from onesense.models.local.pretrained import load_pretrained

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
