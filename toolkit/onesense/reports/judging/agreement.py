"""How far two judges agree, people included (the homonym paper's Tables 1, 2 and 4)."""

import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Literal, NamedTuple, NotRequired, TypedDict

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import jensenshannon

from onesense.core.errors import OnesenseError, unknown
from onesense.core.nouns import DUPLICATE, Case
from onesense.core.tables import read_table
from onesense.labels.kappa import annotator_agreement
from onesense.labels.tasks import Item, item_of
from onesense.labels.verdicts import HUMAN
from onesense.labels.weighting import label_weights, sampling_audit
from onesense.runs.store import Row, Run, open_run
from onesense.runs.views import group_rows
from onesense.stats.metrics import duplicate_score, ranked_senses

Numbers = NDArray[np.float64]
Level = Literal["duplicate", "reading"]
FACTORS = {
    "top-1": lambda first, second: first,
    "top-2": lambda first, second: second,
    "top-1+top-2": lambda first, second: first + second,
    "top-2-top-1": lambda first, second: second - first,
}


class Scored(NamedTuple):
    case: str
    model: str
    score: float
    reference: float
    # One of the two gives only its judge's decision.
    cut_short: bool = False
    # How many images it stands for.
    weight: float = 1


class Correlations(TypedDict):
    pearson: float | None
    spearman: float | None
    spearman_within_models: float | None


class Ranking(Correlations):
    auroc: float | None


class Decisions(TypedDict):
    percent_agreement: float
    always_no_agreement: float
    precision: float | None
    recall: float | None


class RatingAgreement(Correlations):
    judge: str
    reference: str
    count: int


class Agreement(RatingAgreement, Decisions):
    """`factors` ranks images by other mixes of their two best sense scores."""

    level: Level
    cut_short: int
    weighted: bool
    auroc: float | None
    js_divergence: float | None
    js_distance: float | None
    factors: NotRequired[dict[str, Ranking]]
    annotators: Mapping[str, object] | None


def agreement(
    folder: str | Path, judge: str, reference: str = "human", *, level: Level | None = None
) -> Agreement:
    """How far two of a run's judges agree. Undefined figures are None.

    With any score cut short, only decisions are compared: the whole scores that remain are those
    of likely duplicates, and figures over them alone would mislead.

    Args:
        folder: The run.
        judge: The label of the judge to measure.
        reference: The label of the judge that is taken as the truth.
        level: "duplicate" compares one score for each image, and "reading" one for each reading.
            The first is the default where the run has homonyms.
    """
    run = open_run(folder)
    level = level or default_level(run)
    scored = paired_scores(run, judge, reference, level)
    truth = np.array([s.reference >= run.spec.judges[reference].threshold for s in scored])
    said = np.array([s.score >= run.spec.judges[judge].threshold for s in scored])
    cut_short = sum(entry.cut_short for entry in scored)
    distance = _distance([] if cut_short else scored)
    result: Agreement = {
        "judge": judge,
        "reference": reference,
        "level": level,
        "count": len(scored),
        "cut_short": cut_short,
        "weighted": any(entry.weight != 1 for entry in scored),
        **_ranking([] if cut_short else scored, truth),
        "js_divergence": None if distance is None else _rounded(distance**2),
        "js_distance": None if distance is None else _rounded(distance),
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
    """As `agreement`, but against people's graded ratings.

    Args:
        ratings: A table with a `file` column.
        column: The one that holds the ratings.
    """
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
    by_model = group_rows(scored, lambda entry: entry.model)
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


def _distance(scored: Sequence[Scored]) -> float | None:
    """Jensen-Shannon, between the two lists of scores, each scaled to add up to 1, in bits."""
    scores, references, weights = _columns(scored)
    sides = scores * weights, references * weights
    # NaN is a rounding below 0.
    return float(np.nan_to_num(jensenshannon(*sides, base=2))) if all(map(any, sides)) else None


def _rounded(value: float) -> float | None:
    return round(float(value), 4) if math.isfinite(value) else None


def default_level(run: Run) -> Level:
    has_senses = any(r.kind == "lexical" for case in run.spec.cases for r in case.readings)
    return "duplicate" if has_senses else "reading"


def paired_scores(
    run: Run, judge: str, reference: str, level: Level, factor: str = "top-2"
) -> list[Scored]:
    """Each image, or each reading of each image, that both judges have scored.

    Where an audit chose what people saw, only its sample counts, with its weights.
    """
    for name in (judge, reference):
        if name not in run.spec.judges:
            raise unknown("judge in this run", name, run.spec.judges)
    rows, paired = list(run.rows()), []
    audit = sampling_audit(run, rows) if HUMAN in (judge, reference) else None
    labelled = {item for row in rows if row.scores(HUMAN) and (item := item_of(row))}
    weights = label_weights(audit, labelled) if audit else None
    for item, row in _distinct_images(rows).items():
        if not (weight := 1 if weights is None else weights.get(item)):
            continue
        ours = _units(row.case, row.scores(judge), level, factor)
        theirs = _units(row.case, row.scores(reference), level, "top-2")
        cut = any(v.cut_short for name, v in row.verdicts.items() if name in (judge, reference))
        units = ours.keys() & theirs.keys()
        paired += [
            Scored(row.case.id, row.model, ours[u], theirs[u], cut, weight) for u in sorted(units)
        ]
    if not paired:
        where = " in the audit's sample" * bool(audit)
        raise OnesenseError(f"No {level} score is shared by {judge!r} and {reference!r}{where}.")
    return paired


def rated_scores(run: Run, judge: str, ratings: Path, column: str) -> list[Scored]:
    """The judge's score of the meant reading beside a table's rating of the same file."""
    if judge not in run.spec.judges:
        raise unknown("judge in this run", judge, run.spec.judges)
    rated = {}
    for entry in read_table(ratings, ["file", column]):
        try:
            rating = float(entry.required(column).replace(",", "."))
        except ValueError:
            rating = math.nan
        if not math.isfinite(rating):
            raise entry.error(f"the rating {entry[column]!r} is not a number")
        rated[entry.required("file")] = rating
    paired = []
    for row in _distinct_images(run.rows()).values():
        file = row.image.origin.file if row.image and row.image.origin else row.path
        if file in rated and (scores := row.scores(judge)):
            if row.verdicts[judge].cut_short:
                raise OnesenseError(
                    f"{judge!r} has scores that were cut short, so none are ranked."
                )
            score = scores.get(row.prompt.intended or "", max(scores.values()))
            paired.append(Scored(row.case.id, row.model, score, rated[file]))
    if not paired:
        raise OnesenseError(f"{ratings} names no file that {judge!r} has scored.")
    return paired


def _distinct_images(rows: Iterable[Row]) -> dict[Item, Row]:
    return {item: row for row in rows if (item := item_of(row))}


def _units(
    case: Case, scores: Mapping[str, float] | None, level: Level, factor: str
) -> Mapping[str, float]:
    if scores is None:
        return {}
    if level == "reading":
        return {reading.id: scores[reading.id] for reading in case.readings if reading.id in scores}
    if factor != "top-2" and len(ranked := ranked_senses(case, scores)) > 1:
        return {DUPLICATE: FACTORS[factor](*ranked[:2])}
    score = duplicate_score(case, scores)
    return {} if score is None else {DUPLICATE: score}
