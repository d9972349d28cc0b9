"""Fitting a judge's threshold to labels, and checking the fit on words it has not seen."""

from pathlib import Path
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

from onesense.core.errors import OnesenseError
from onesense.reports.judging.agreement import (
    Decisions,
    Level,
    Numbers,
    decision_figures,
    default_level,
    paired_scores,
)
from onesense.runs.rescoring import add_rescored_judge
from onesense.runs.store import open_run

_FOLDS = 5


class Fit(TypedDict):
    reference: str
    level: Level
    labels: int
    words: int
    threshold: float
    before: Decisions
    held_out: Decisions


class Calibration(Fit):
    """`judge` is the label under which the fitted threshold is stored."""

    judge: str


def calibrate(
    folder: str | Path, judge: str, reference: str = "human", *, level: Level | None = None
) -> Calibration:
    """Store the threshold with the best F1 as the judge `<judge>+calibrated`, and describe it.

    The `held_out` figures come from thresholds that were fitted to other words. The arguments are
    those of `agreement`.
    """
    run = open_run(folder)
    level = level or default_level(run)
    scored = paired_scores(run, judge, reference, level)
    if any(row.verdicts[judge].cut_short for row in run.rows() if judge in row.verdicts):
        raise OnesenseError(f"{judge!r} has scores that were cut short. A fit needs all votes.")
    scores, weights = np.array([(entry.score, entry.weight) for entry in scored], float).T
    truth = np.array([s.reference >= run.spec.judges[reference].threshold for s in scored])
    positives = {entry.case for entry, yes in zip(scored, truth, strict=True) if yes}
    if len(positives) < 2 or truth.all():
        raise OnesenseError(
            f'Calibrating needs some "no" labels, and "yes" labels for two words or more;'
            f' {reference!r} says "yes" for {len(positives)}.'
        )
    # Words with a "yes" are dealt out first, so that every fit has one.
    words = sorted({entry.case for entry in scored}, key=lambda case: (case not in positives, case))
    fold_of = {word: index % _FOLDS for index, word in enumerate(words)}
    folds = np.array([fold_of[entry.case] for entry in scored])
    said = np.zeros(len(scored), dtype=bool)
    for fold in set(folds.tolist()):
        held = folds == fold
        said[held] = scores[held] >= best_threshold(scores[~held], truth[~held], weights[~held])
    fit: Fit = {
        "reference": reference,
        "level": level,
        "labels": len(scored),
        "words": len(words),
        "threshold": best_threshold(scores, truth, weights),
        "before": decision_figures(scores >= run.spec.judges[judge].threshold, truth, weights),
        "held_out": decision_figures(said, truth, weights),
    }
    label = f"{judge}+calibrated"
    add_rescored_judge(run, judge, fit["threshold"], label, dict(fit))
    return {"judge": label, **fit}


def best_threshold(scores: Numbers, truth: NDArray[np.bool_], weights: Numbers) -> float:
    """Midway between the lowest score that is accepted and the next one down."""
    levels, index = np.unique(-scores, return_inverse=True)
    accepted, found = (np.cumsum(np.bincount(index, part)) for part in (weights, weights * truth))
    best = int(np.argmax(found / (accepted + found[-1])))
    below = -levels[best + 1] if best + 1 < len(levels) else 0.0
    return max(float(-levels[best] + below) / 2, 1e-9)
