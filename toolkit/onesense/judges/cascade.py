"""The similarity judge clears images with no sign of a second sense, and votes decide the rest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

from PIL import Image
from pydantic import Field

from onesense.core.nouns import DUPLICATE, Case
from onesense.core.runtime import Runtime
from onesense.judges import Assessment, Judge, similarity, votes
from onesense.models.weights import Weights, pin
from onesense.stats.metrics import duplicate_score

DEFAULT_MODEL = votes.DEFAULT_MODEL
EARLIER_SETTINGS = {"similarity_method": "crops"}
_CLEARED = "cleared"


@dataclass(frozen=True)
class Settings(votes.Settings):
    verdict_only: bool = True
    # About what a second sense scores one standard deviation above unrelated captions.
    clear_below: Annotated[float, Field(ge=0, le=1)] = 0.14
    similarity_model: str | Weights = similarity.DEFAULT_MODEL
    similarity_method: similarity.Method = "windows"


def pinned(settings: Settings) -> Settings:
    model = settings.similarity_model
    return replace(settings, similarity_model=pin(model)) if isinstance(model, str) else settings


def load(weights: Weights, settings: Settings, runtime: Runtime) -> "Cascade":
    assert isinstance(settings.similarity_model, Weights)
    clearing = similarity.Settings(method=settings.similarity_method)
    first = similarity.load(settings.similarity_model, clearing, runtime)
    return Cascade(first, votes.load(weights, settings, runtime), settings)


def rescore(raw: Mapping[str, Any], settings: Settings) -> Assessment:
    if _CLEARED in raw:
        return Assessment({DUPLICATE: 0.0}, dict(raw), cut_short=True)
    return votes.rescore(raw, settings)


class Cascade:
    def __init__(self, first: Judge, second: Judge, settings: Settings) -> None:
        self._first, self._second, self._settings = first, second, settings

    def assess(self, case: Case, pictures: Sequence[Image.Image]) -> list[Assessment]:
        cleared = {}
        for index, seen in enumerate(self._first.assess(case, pictures)):
            score = duplicate_score(case, seen.scores)
            if score is not None and score < self._settings.clear_below:
                cleared[index] = rescore({_CLEARED: [round(score, 6)]}, self._settings)
        rest = [picture for index, picture in enumerate(pictures) if index not in cleared]
        voted = iter(self._second.assess(case, rest))
        return [cleared.get(index) or next(voted) for index in range(len(pictures))]
