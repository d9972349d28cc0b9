"""Scores each reading by how far its phrase stands out from unrelated captions for an image.

SigLIP's own probabilities are near zero for things that are plainly there, and its level shifts
with an image's style. So a phrase's similarity is measured in standard deviations above the
distractors' similarities to the same image. A second sense is often small, so word senses are
looked for in parts of the image too.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

import numpy as np
from PIL import Image
from scipy.special import expit

from onesense.core.nouns import Case, Region
from onesense.core.runtime import Runtime
from onesense.judges import Assessment
from onesense.judges._bystanders import bystanders
from onesense.judges._distractors import DISTRACTORS
from onesense.judges._evidence import Contest, Matrix, evidence
from onesense.judges._windows import TILES, WINDOWS, corners, region
from onesense.models.weights import Weights

if TYPE_CHECKING:
    from onesense.models.dual_encoder import DualEncoder

logger = logging.getLogger(__name__)
DEFAULT_MODEL = "google/siglip-base-patch16-224"
Method = Literal["windows", "crops"]


@dataclass(frozen=True)
class Settings:
    """docs/judges.md gives the method behind each value."""

    threshold: float = 0.5
    # The standard deviations that score 0.5.
    midpoint: float = 2.8
    # Whether parts of the image are looked at, or only the whole.
    crops: bool = True
    distractors: tuple[str, ...] = DISTRACTORS
    method: Method = "windows"
    # The deviations that a second sense must keep in a window, once its rivals have had theirs.
    margin: float = 2.1


EARLIER_SETTINGS = {"method": "crops", "margin": Settings.margin}


def pinned(settings: Settings) -> Settings:
    """Whole images are scored in one way only, so that way has one spec."""
    return settings if settings.crops else replace(settings, method="crops")


def load(weights: Weights, settings: Settings, runtime: Runtime) -> "SimilarityJudge":
    from onesense.models.dual_encoder import DualEncoder

    return SimilarityJudge(DualEncoder(weights, runtime), settings)


class SimilarityJudge:
    def __init__(self, encoder: "DualEncoder", settings: Settings) -> None:
        self._encoder, self._settings = encoder, settings
        self._warned: set[str] = set()
        # A few images fill a processor better than one. An image's crops are a batch already.
        self.least_batch = 1 if settings.crops and settings.method == "crops" else 4

    def assess(self, case: Case, pictures: Sequence[Image.Image]) -> list[Assessment]:
        phrases = self._encoder.texts(tuple(reading.phrase for reading in case.readings)).numpy()
        distractors = self._encoder.texts(self._settings.distractors).numpy()
        in_parts = self._settings.crops and any(r.kind == "lexical" for r in case.readings)
        if in_parts and self._settings.method == "windows":
            found = self._in_windows(case, pictures, phrases, distractors)
        else:
            views = self._crops(pictures) if in_parts else self._wholes(pictures)
            found = [(evidence(v, phrases, distractors, case.readings).max(0), {}) for v in views]
        ids, warnings = [reading.id for reading in case.readings], self._warnings(case)
        return [
            Assessment(
                dict(zip(ids, self._scores(best), strict=True)),
                {"deviations": [round(float(value), 3) for value in best]},
                regions=regions,
                warnings=warnings,
            )
            for best, regions in found
        ]

    def _in_windows(
        self, case: Case, pictures: Sequence[Image.Image], phrases: Matrix, distractors: Matrix
    ) -> list[tuple[Matrix, dict[str, Region]]]:
        homonyms: dict[str, list[int]] = {}
        for index, reading in enumerate(case.readings):
            if reading.kind == "lexical":
                homonyms.setdefault(reading.group, []).append(index)
        contests = [
            (senses, Contest(phrases[senses], self._words(case, group, phrases), distractors))
            for group, senses in homonyms.items()
        ]
        allowance, found = self._settings.midpoint - self._settings.margin, []
        for windows, tiles in self._windows(pictures):
            # Readings that are not word senses belong to the whole image.
            best, regions = evidence(windows[:1], phrases, distractors, case.readings)[0], {}
            for senses, contest in contests:
                best[senses] = contest.evidence(windows, allowance)
                if tiles is not None:
                    for sense, leads in zip(senses, contest.leads(tiles).T, strict=True):
                        regions[case.readings[sense].id] = region(leads)
            found.append((best, regions))
        return found

    def _words(self, case: Case, group: str, phrases: Matrix) -> Matrix:
        """One at a time, since prompts share words and each is then encoded once."""
        vectors = [self._encoder.texts((word,)).numpy() for word in bystanders(case, group)]
        return np.concatenate([phrases[:0], *vectors])

    def _windows(self, pictures: Sequence[Image.Image]) -> list[tuple[Matrix, Matrix | None]]:
        if not self._encoder.pools_windows:
            return [(crops, None) for crops in self._crops(pictures)]
        windows, tiles = self._encoder.windows(pictures, WINDOWS, TILES)
        return list(zip(windows.numpy(), tiles.numpy(), strict=True))

    def _crops(self, pictures: Sequence[Image.Image]) -> list[Matrix]:
        views = [[picture, *corners(picture)] for picture in pictures]
        vectors = self._encoder.images([view for group in views for view in group]).numpy()
        return np.split(vectors, np.cumsum([len(group) for group in views])[:-1])

    def _wholes(self, pictures: Sequence[Image.Image]) -> list[Matrix]:
        return list(self._encoder.images(pictures).numpy()[:, None])

    def _scores(self, best: Matrix) -> list[float]:
        return expit(best.astype(float) - self._settings.midpoint).tolist()

    def _warnings(self, case: Case) -> tuple[str, ...]:
        limit = self._encoder.token_limit
        warnings = tuple(
            f"The judge read only the first {limit} tokens of the phrase of reading {reading.id!r}."
            for reading in case.readings
            if self._encoder.is_too_long(reading.phrase)
        )
        if warnings and case.id not in self._warned:
            self._warned.add(case.id)
            logger.warning("%.60r: %s", case.id, " ".join(warnings))
        return warnings
