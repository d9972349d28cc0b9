"""Scores each reading by how far its phrase stands out from unrelated captions for an image.

SigLIP's own probabilities are near zero for things that are plainly there, and its level shifts
with an image's style. So a phrase's similarity is measured in standard deviations above the
distractors' similarities to the same image. A second sense is often small, so word senses are
looked for in parts of the image too.
"""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
from PIL import Image, ImageOps
from scipy.special import expit

from onesense.core.nouns import Case
from onesense.core.runtime import Runtime
from onesense.judges import Assessment
from onesense.judges._distractors import DISTRACTORS, LETTERED_STEP, as_lettering, shipped_vectors
from onesense.judges._evidence import Matrix, RivalSenses, evidence, lettering
from onesense.judges._prompt_words import asks_for_lettering, bystanders, related_object
from onesense.judges._windows import MIRRORED_TILES, TILES, WINDOWS, corners, region
from onesense.models.weights import Weights

if TYPE_CHECKING:
    from onesense.models.local.dual_encoder import DualEncoder

logger = logging.getLogger(__name__)
DEFAULT_MODEL = "google/siglip-base-patch16-224"
# "objects" is "windows" that also sees through lettering and objects related to a sense.
Method = Literal["objects", "windows", "crops"]
# The deviations by which words must lead things, for a picture to count as lettered.
_LETTERED = 1.0
_TOO_KIND = "similarity passes most images of a plain prompt. Use --judge combined for those."


@dataclass(frozen=True)
class Settings:
    """docs/judges.md gives the method behind each value."""

    threshold: float = 0.5
    # The standard deviations that score 0.5.
    midpoint: float = 2.8
    # Whether parts of the image are looked at, or only the whole.
    crops: bool = True
    distractors: tuple[str, ...] = DISTRACTORS
    method: Method = "objects"
    # The deviations that a second sense must keep in a window, once its rivals have had theirs.
    margin: float = 2.1


EARLIER_SETTINGS = {"method": "crops", "margin": Settings.margin}


def pinned(settings: Settings) -> Settings:
    """Whole images are scored in one way only, so that way has one spec."""
    return settings if settings.crops else replace(settings, method="crops")


def load(weights: Weights, settings: Settings, runtime: Runtime) -> "SimilarityJudge":
    from onesense.models.local.dual_encoder import DualEncoder

    return SimilarityJudge(DualEncoder(weights, runtime), settings, shipped_vectors(weights))


class Sight(NamedTuple):
    """A picture as it is judged. The first of its `parts` is the whole."""

    picture: Image.Image
    parts: Matrix
    tiles: Matrix | None = None


class SimilarityJudge:
    def __init__(
        self, encoder: "DualEncoder", settings: Settings, shipped: Mapping[str, Matrix]
    ) -> None:
        self._encoder, self._settings, self._shipped = encoder, settings, shipped
        self._warned: set[str] = set()
        # A few images fill a processor better than one. An image's crops are a batch already.
        self.least_batch = 1 if settings.crops and settings.method == "crops" else 4

    def assess(self, case: Case, pictures: Sequence[Image.Image]) -> list[Assessment]:
        if case.type == "prompt" and _TOO_KIND not in self._warned:
            self._warned.add(_TOO_KIND)
            logger.warning(_TOO_KIND)
        sights = self.look([case] * len(pictures), pictures)
        return [self.assess_sight(case, sight) for sight in sights]

    def look(self, cases: Sequence[Case], pictures: Sequence[Image.Image]) -> list[Sight]:
        """Lettering that a picture's case does not ask for is mirrored, and then goes unread."""
        has_senses = any(r.kind == "lexical" for case in cases for r in case.readings)
        if self._settings.method != "objects":
            return self._see(pictures, in_parts=self._settings.crops and has_senses)
        sights = self._see(pictures, in_parts=True)
        if lettered := [
            index
            for index, (case, sight) in enumerate(zip(cases, sights, strict=True))
            if not asks_for_lettering(case.text) and self._is_lettered(sight)
        ]:
            mirrored = [ImageOps.mirror(pictures[index]) for index in lettered]
            for index, sight in zip(lettered, self._see(mirrored, in_parts=True), strict=True):
                tiles = sight.tiles if sight.tiles is None else sight.tiles[MIRRORED_TILES]
                sights[index] = sight._replace(tiles=tiles)
        return sights

    def assess_sight(self, case: Case, sight: Sight) -> Assessment:
        phrases = self._texts(*(reading.phrase for reading in case.readings))
        distractors, regions = self._texts(*self._settings.distractors), {}
        if self._settings.method == "crops":
            best = evidence(sight.parts, phrases, distractors, case.readings).max(axis=0)
        else:
            # Readings that are not word senses belong to the whole image.
            best = evidence(sight.parts[:1], phrases, distractors, case.readings)[0]
            allowance = self._settings.midpoint - self._settings.margin
            for senses, rival_senses in self._rival_senses(case, phrases, distractors):
                best[senses] = rival_senses.evidence(sight.parts, allowance)
                if sight.tiles is not None:
                    for sense, leads in zip(senses, rival_senses.leads(sight.tiles).T, strict=True):
                        regions[case.readings[sense].id] = region(leads)
        scores = expit(best.astype(float) - self._settings.midpoint).tolist()
        return Assessment(
            {reading.id: score for reading, score in zip(case.readings, scores, strict=True)},
            {"deviations": [round(float(value), 3) for value in best]},
            regions=regions,
            warnings=self._warnings(case),
        )

    def _rival_senses(
        self, case: Case, phrases: Matrix, distractors: Matrix
    ) -> Iterator[tuple[list[int], RivalSenses]]:
        """For each homonym, the indices of its senses too."""
        homonyms: dict[str, list[int]] = {}
        for index, reading in enumerate(case.readings):
            if reading.kind == "lexical":
                homonyms.setdefault(reading.group, []).append(index)
        for group, senses in homonyms.items():
            # One at a time, since prompts share words and each is then encoded once.
            words = np.concatenate([phrases[:0], *map(self._texts, bystanders(case, group))])
            related = {
                place: self._texts(word)
                for place, sense in enumerate(senses)
                if self._settings.method == "objects"
                and (word := related_object(case, case.readings[sense]))
            }
            yield senses, RivalSenses(phrases[senses], words, distractors, related)

    def _is_lettered(self, sight: Sight) -> bool:
        plain = self._texts(*self._settings.distractors)
        written = self._texts(*as_lettering(self._settings.distractors))
        views = sight.parts if sight.tiles is None else sight.tiles
        return lettering(views, written, plain[::LETTERED_STEP], plain) > _LETTERED

    def _texts(self, *texts: str) -> Matrix:
        if self._shipped.keys() >= set(texts):
            return np.stack([self._shipped[text] for text in texts])
        return self._encoder.texts(texts).numpy()

    def _see(self, pictures: Sequence[Image.Image], *, in_parts: bool) -> list[Sight]:
        if in_parts and self._settings.method != "crops" and self._encoder.pools_windows:
            windows, tiles = self._encoder.windows(pictures, WINDOWS, TILES)
            return list(map(Sight, pictures, windows.numpy(), tiles.numpy()))
        views = [[picture, *(corners(picture) if in_parts else ())] for picture in pictures]
        vectors = self._encoder.images([view for group in views for view in group]).numpy()
        return list(map(Sight, pictures, np.split(vectors, np.cumsum([*map(len, views)])[:-1])))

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
