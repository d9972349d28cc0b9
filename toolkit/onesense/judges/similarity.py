"""Scores each reading by how far its phrase stands out from unrelated captions for an image.

SigLIP's own probabilities are near zero for things that are plainly there, and its level shifts
with an image's style. So a phrase's similarity is measured in standard deviations above the
distractors' similarities to the same image.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from onesense.core.nouns import Case, Reading
from onesense.core.runtime import Runtime
from onesense.judges import Assessment
from onesense.judges._distractors import DISTRACTORS
from onesense.models.weights import Weights

if TYPE_CHECKING:
    from onesense.models.dual_encoder import DualEncoder

DEFAULT_MODEL = "google/siglip-base-patch16-224"
_CROP_SHARE = 0.6

Matrix = NDArray[np.float32]


@dataclass(frozen=True)
class Settings:
    threshold: float = 0.5
    # The standard deviations that score 0.5. docs/judges.md gives the method behind the value.
    midpoint: float = 2.8
    crops: bool = True
    distractors: tuple[str, ...] = DISTRACTORS


def load(weights: Weights, settings: Settings, runtime: Runtime) -> "SimilarityJudge":
    from onesense.models.dual_encoder import DualEncoder

    return SimilarityJudge(DualEncoder(weights, runtime), settings)


class SimilarityJudge:
    def __init__(self, encoder: "DualEncoder", settings: Settings) -> None:
        self._encoder, self._settings = encoder, settings

    def assess(self, case: Case, pictures: Sequence[Image.Image]) -> list[Assessment]:
        phrases = self._encoder.texts(tuple(reading.phrase for reading in case.readings)).numpy()
        distractors = self._encoder.texts(self._settings.distractors).numpy()
        # A second sense is often small, or in one corner.
        crops = self._settings.crops and any(r.kind == "lexical" for r in case.readings)
        views = [[picture, *(_corners(picture) if crops else [])] for picture in pictures]
        vectors = self._encoder.images([view for group in views for view in group]).numpy()
        assessments = []
        for seen in np.split(vectors, np.cumsum([len(group) for group in views])[:-1]):
            best = evidence(seen, phrases, distractors, case.readings).max(axis=0)
            scores = 1 / (1 + np.exp(self._settings.midpoint - best.astype(float)))
            assessments.append(
                Assessment(
                    {r.id: float(score) for r, score in zip(case.readings, scores, strict=True)},
                    {"deviations": [round(float(value), 3) for value in best]},
                )
            )
        return assessments


def _corners(picture: Image.Image) -> list[Image.Image]:
    """Square crops at the corners: four of a square image, two of a wide or tall one."""
    width, height = picture.size
    side = min(width, height, max(1, round(_CROP_SHARE * max(width, height))))
    origins = sorted({(x, y) for x in (0, width - side) for y in (0, height - side)})
    return [picture.crop((x, y, x + side, y + side)) for x, y in origins]


def evidence(
    views: Matrix, phrases: Matrix, distractors: Matrix, readings: Sequence[Reading]
) -> Matrix:
    """Standard deviations above chance, for each view and reading."""
    chance = views @ distractors.T
    spread = chance.std(axis=1, keepdims=True) + 1e-9
    deviations = (views @ phrases.T - chance.mean(axis=1, keepdims=True)) / spread
    # Senses share words and looks, so a picture of one lifts the others. In each view, the
    # weaker senses keep only what the strongest does not account for.
    directions = phrases - distractors.mean(axis=0)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True) + 1e-9
    overlap = np.clip(directions @ directions.T, 0, 1)
    np.fill_diagonal(overlap, 0)
    for group in {reading.group for reading in readings}:
        rivals = np.flatnonzero([reading.group == group for reading in readings])
        for view in deviations:
            strongest = rivals[view[rivals].argmax()]
            view[rivals] -= overlap[strongest, rivals] * max(view[strongest], 0)
    return deviations
