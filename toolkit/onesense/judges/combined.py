"""Gives each reading to the model that is good at its kind.

Word senses go to the similarity judge and questions to BLIP. Whether an image follows its prompt
is weighed from both. Each model loads when a reading first needs it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from statistics import fmean
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image
from scipy.special import expit

from onesense.core.nouns import Case, Reading
from onesense.core.runtime import Runtime
from onesense.detection.phrases import parse
from onesense.judges import UNWANTED, Assessment, similarity, vqa
from onesense.judges._prompt_words import passages, things
from onesense.models.cache import ModelCache
from onesense.models.weights import Weights, pin

if TYPE_CHECKING:
    from onesense.models.local.blip import Blip

DEFAULT_MODEL = vqa.DEFAULT_MODEL
ANSWERS_QUESTIONS = True
_MOST_THINGS = 24
Answers = Sequence[tuple[float, float]]


@dataclass(frozen=True)
class Settings:
    """docs/judges.md gives the method behind each value."""

    threshold: float = 0.5
    # What a statement gains from the log-odds of the whole prompt, from the mean log-odds of the
    # things that it names, and from its deviations; and the sum that scores 0.5.
    statement_weights: tuple[float, float, float] = (5 / 12, 5 / 12, 5 / 12)
    statement_midpoint: float = 3.75
    similarity_model: str | Weights = similarity.DEFAULT_MODEL


def pinned(settings: Settings) -> Settings:
    model = settings.similarity_model
    return replace(settings, similarity_model=pin(model)) if isinstance(model, str) else settings


def load(weights: Weights, settings: Settings, runtime: Runtime) -> "CombinedJudge":
    return CombinedJudge(weights, settings, runtime)


class Routes:
    """A case's readings, as the two models get them."""

    def __init__(self, case: Case) -> None:
        self.case = case
        stated = (r for r in case.readings if r.kind == "stated" and r.description == case.text)
        self.statement = next(stated, None)
        self.asked = [r for r in case.readings if r.kind != "lexical" and r is not self.statement]
        self.senses = [reading for reading in case.readings if reading.kind == "lexical"]
        text = self.statement and (case.translation or self.statement.phrase)
        self.passages = passages(text) if text else []
        scene = _scene_of(text) if text else ""
        named = dict.fromkeys(t for passage in self.passages for t in things(passage) if t in scene)
        self.questions = [
            *(reading.question for reading in self.asked),
            *(f"does this picture show {passage}?" for passage in self.passages),
            *(f"is there {thing} in the picture?" for thing in islice(named, _MOST_THINGS)),
        ]
        captions = (
            Reading(f"passage {n}", "stated", f"passage {n}", text, "", text)
            for n, text in enumerate(self.passages, 1)
        )
        self.for_similarity = replace(case, readings=(*self.senses, *captions))


def _scene_of(prompt: str) -> str:
    """Without style tags and credits: no picture shows a "masterpiece" or its artist."""
    scene = (prompt[at.start : at.end] for at in parse(prompt).segments if at.role == "scene")
    return " ".join(" ".join(scene).casefold().split())


def _early_first(odds: Iterable[float]) -> float:
    """A mean in which the nth counts 1/n. Writers put the subject first."""
    weighed = [(value, 1 / place) for place, value in enumerate(odds, 1)]
    return fmean(*zip(*weighed, strict=True))


class CombinedJudge:
    least_batch = 4

    def __init__(self, weights: Weights, settings: Settings, runtime: Runtime) -> None:
        self._weights, self._settings, self._runtime = weights, settings, runtime
        self._loaded = ModelCache()

    def assess(self, case: Case, pictures: Sequence[Image.Image]) -> list[Assessment]:
        return self.assess_each([case] * len(pictures), pictures)

    def assess_each(
        self, cases: Sequence[Case], pictures: Sequence[Image.Image]
    ) -> list[Assessment]:
        """Each picture against its own case, in one batch."""
        routes, shown = list(map(Routes, cases)), list(pictures)
        seen = [Assessment()] * len(routes)
        if due := [n for n, route in enumerate(routes) if route.for_similarity.readings]:
            judge = self._similarity()
            sights = judge.look([routes[n].for_similarity for n in due], [shown[n] for n in due])
            for n, sight in zip(due, sights, strict=True):
                seen[n] = judge.assess_sight(routes[n].for_similarity, sight)
                # A question may be about the lettering itself, or about left and right.
                if all(reading.group == UNWANTED for reading in routes[n].asked):
                    shown[n] = sight.picture
        if due := [n for n, route in enumerate(routes) if route.questions]:
            asked = self._blip().yes_no([shown[n] for n in due], [routes[n].questions for n in due])
            for n, answers in zip(due, asked, strict=True):
                seen[n] = self._joined(routes[n], seen[n], answers)
        return seen

    def _joined(self, routes: Routes, seen: Assessment, answers: Answers) -> Assessment:
        count = len(routes.asked)
        told = vqa.answered(self._blip(), routes.asked, answers[:count])
        if told.error:
            return told
        scores = {sense.id: seen.scores[sense.id] for sense in routes.senses} | told.scores
        raw = dict(seen.raw)
        if routes.statement:
            odds = -np.diff(np.log(np.maximum(answers[count:], 1e-9)))[:, 0]
            whole, named = np.split(odds, [len(routes.passages)])
            deviations = map(float, seen.raw["deviations"][len(routes.senses) :])
            # A passage about light or lenses stands out from no caption, however well it is met.
            signs = (
                _early_first(whole),
                _early_first(named if len(named) else whole),
                max(deviations),
            )
            weighed = np.dot(signs, self._settings.statement_weights)
            follows = float(expit(weighed - self._settings.statement_midpoint))
            # BLIP says yes to nearly anything about a picture of words, even mirrored ones.
            captions = routes.for_similarity.readings[len(routes.senses) :]
            scores[routes.statement.id] = min(follows, max(seen.scores[c.id] for c in captions))
            raw["statement"] = [round(sign, 3) for sign in signs]
        return replace(seen, scores=scores, raw=raw, warnings=seen.warnings + told.warnings)

    def _similarity(self) -> similarity.SimilarityJudge:
        def load() -> similarity.SimilarityJudge:
            weights = self._exact(self._settings.similarity_model)
            return similarity.load(weights, similarity.Settings(), self._runtime)

        return self._loaded.get("similarity", load)

    def _blip(self) -> "Blip":
        from onesense.models.local.blip import Blip

        return self._loaded.get("blip", lambda: Blip(self._exact(self._weights), self._runtime))

    def _exact(self, model: str | Weights) -> Weights:
        """Outside a run a model is only named, so that one which is not needed is not looked up."""
        named = Weights(model) if isinstance(model, str) else model
        weights = named if named.revision or named.url else pin(named.name)
        return replace(weights, precision=self._weights.precision)
