"""How far two judges agree, people included (the homonym paper's Tables 1, 2 and 4)."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import NotRequired, TypedDict

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import jensenshannon

from onesense.labels.kappa import annotator_agreement
from onesense.reports.judging.judge_pairs import (
    FACTORS,
    Level,
    Scored,
    default_level,
    paired_scores,
    rated_scores,
)
from onesense.runs.store import open_run

Numbers = NDArray[np.float64]


class Correlations(TypedDict):
    pearson: float | None
    spearman: float | None
    spearman_within_models: float | None


class Ranking(Correlations):
    auroc: float | None


class Divergence(TypedDict):
    js_divergence: float | None
    js_distance: float | None


class Decisions(TypedDict):
    percent_agreement: float
    always_no_agreement: float
    precision: float | None
    recall: float | None


class Compared(TypedDict):
    judge: str
    reference: str
    count: int


class RatingAgreement(Compared, Correlations):
    pass


class Agreement(Compared, Ranking, Divergence, Decisions):
    """`factors` ranks images by other mixes of their two best sense scores."""

    level: Level
    cut_short: int
    weighted: bool
    factors: NotRequired[dict[str, Ranking]]
    annotators: Mapping[str, object] | None


def agreement(
    folder: str | Path, judge: str, reference: str = "human", *, level: Level | None = None
) -> Agreement:
    """`judge` against `reference`, taken as the truth. Undefined figures are None.

    With any score cut short, only decisions are compared: the whole scores that remain are those
    of likely duplicates, and figures over them alone would mislead.
    """
    run = open_run(folder)
    level = level or default_level(run)
    scored = paired_scores(run, judge, reference, level)
    truth = np.array([s.reference >= run.spec.judges[reference].threshold for s in scored])
    said = np.array([s.score >= run.spec.judges[judge].threshold for s in scored])
    cut_short = sum(entry.cut_short for entry in scored)
    result: Agreement = {
        "judge": judge,
        "reference": reference,
        "level": level,
        "count": len(scored),
        "cut_short": cut_short,
        "weighted": any(entry.weight != 1 for entry in scored),
        **_ranking([] if cut_short else scored, truth),
        **_divergence([] if cut_short else scored),
        **decision_figures(said, truth, np.array([entry.weight for entry in scored])),
        "annotators": annotator_agreement(run),
    }
    scores_senses = run.spec.judges[judge].kind not in ("votes", "cascade")
    if level == "duplicate" and scores_senses and not cut_short:
        by_factor = {f: paired_scores(run, judge, reference, level, f) for f in FACTORS}
        result["factors"] = {factor: _ranking(pairs, truth) for factor, pairs in by_factor.items()}
    return result


def rating_agreement(
    folder: str | Path, judge: str, ratings: str | Path, column: str = "human_score"
) -> RatingAgreement:
    """`judge` against graded ratings, in a table with the columns `file` and `column`."""
    scored = rated_scores(open_run(folder), judge, Path(ratings), column)
    return {"judge": judge, "reference": column, "count": len(scored), **_correlations(scored)}


def decision_figures(
    said: NDArray[np.bool_], truth: NDArray[np.bool_], weights: Numbers
) -> Decisions:
    """Where 95% of images are not duplicates, always saying "no" agrees 95% of the time."""
    found = weights[said & truth].sum()
    return {
        "percent_agreement": round(100 * float(np.average(said == truth, weights=weights)), 4),
        "always_no_agreement": round(100 * float(np.average(~truth, weights=weights)), 4),
        "precision": _rounded(found / weights[said].sum()) if said.any() else None,
        "recall": _rounded(found / weights[truth].sum()) if truth.any() else None,
    }


def _ranking(scored: Sequence[Scored], truth: NDArray[np.bool_]) -> Ranking:
    auroc = None
    if scored and truth.any() and not truth.all():
        scores, _, weights = _columns(scored)
        beaten = _ranks(scores, weights * ~truth) / weights[~truth].sum()
        auroc = _rounded(np.average(beaten[truth], weights=weights[truth]))
    return {**_correlations(scored), "auroc": auroc}


def _columns(scored: Sequence[Scored]) -> Numbers:
    return np.array([(s.score, s.reference, s.weight) for s in scored], float).reshape(-1, 3).T


def _ranks(scores: Numbers, weights: Numbers) -> Numbers:
    """The weight of the lower scores, and half that of the equal ones. SciPy's take no weights."""
    _, level = np.unique(scores, return_inverse=True)
    at_level = np.bincount(level, weights)
    return (np.cumsum(at_level) - at_level / 2)[level]


def _correlations(scored: Sequence[Scored]) -> Correlations:
    """Telling good models from bad is enough to correlate, so each model is also seen alone."""
    by_model = defaultdict(list)
    for entry in scored:
        by_model[entry.model].append(entry)
    within = [r for part in by_model.values() if (r := _correlate(part, ranked=True)) is not None]
    return {
        "pearson": _correlate(scored, ranked=False),
        "spearman": _correlate(scored, ranked=True),
        "spearman_within_models": _rounded(fmean(within)) if within else None,
    }


def _correlate(scored: Sequence[Scored], *, ranked: bool) -> float | None:
    *sides, weights = _columns(scored)
    if not all(len(set(side)) > 1 for side in sides):
        return None
    spread = np.cov([_ranks(s, weights) if ranked else s for s in sides], aweights=weights)
    return _rounded(spread[0, 1] / math.sqrt(spread[0, 0] * spread[1, 1]))


def _divergence(scored: Sequence[Scored]) -> Divergence:
    """Between the two lists of scores, each scaled to add up to 1, in bits."""
    scores, references, weights = _columns(scored)
    sides = scores * weights, references * weights
    if not all(map(any, sides)):
        return {"js_divergence": None, "js_distance": None}
    distance = float(np.nan_to_num(jensenshannon(*sides, base=2)))  # NaN is a rounding below 0.
    return {"js_divergence": _rounded(distance**2), "js_distance": _rounded(distance)}


def _rounded(value: float) -> float | None:
    return round(float(value), 4) if math.isfinite(value) else None
