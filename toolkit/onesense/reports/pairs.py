"""Paired differences between two sets of rows."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from statistics import fmean
from typing import NamedTuple, cast

from onesense.reports.shapes import ByMetric, PairedChange
from onesense.runs.store import Row
from onesense.runs.views import JudgeView, group_rows
from onesense.stats.intervals import paired_difference
from onesense.stats.metrics import METRICS, outcomes


class Pair(NamedTuple):
    """The two sides' values for one seed and intended reading."""

    seed: int
    before: float
    after: float


# By metric, then by case.
Pairs = dict[str, dict[str, list[Pair]]]


def pair_up(
    before: Sequence[Row], after: Sequence[Row], view: JudgeView, *, any_intent: bool
) -> Pairs:
    """Match two sets of rows by case, seed and intended reading.

    With `any_intent`, a `before` image that nobody chose a reading for is held against every
    reading, which makes it the baseline for prompts that were clarified.
    """
    clarified = (
        group_rows(after, lambda row: (row.case.id, row.prompt.seed)) if any_intent else None
    )
    first, second = _values(before, view, clarified), _values(after, view, None)
    pairs: Pairs = defaultdict(lambda: defaultdict(list))
    for key, values in second.items():
        if key in first:
            metric, case, seed, _ = key
            pairs[metric][case].append(Pair(seed, fmean(first[key]), fmean(values)))
    return pairs


def paired_changes(pairs: Pairs, confidence: float = 0.95) -> ByMetric[PairedChange]:
    changes = {metric: _change(by_case, confidence) for metric, by_case in pairs.items()}
    return cast(ByMetric[PairedChange], dict.fromkeys(METRICS) | changes)


def _change(by_case: dict[str, list[Pair]], confidence: float) -> PairedChange:
    every = [pair for case in by_case.values() for pair in case]
    differences = [[pair.after - pair.before for pair in case] for case in by_case.values()]
    if len(by_case) == 1:  # Readings that share a seed are not independent either.
        by_seed = defaultdict(list)
        for pair in every:
            by_seed[pair.seed].append(pair.after - pair.before)
        differences = [list(map(fmean, by_seed.values()))]
    means = {
        "before": round(100 * fmean(pair.before for pair in every), 4),
        "after": round(100 * fmean(pair.after for pair in every), 4),
        "pairs": len(every),
    }
    return cast(PairedChange, asdict(paired_difference(differences, confidence)) | means)


def _values(
    rows: Iterable[Row], view: JudgeView, clarified: dict[tuple[str, int], list[Row]] | None
) -> dict[tuple[str, str, int, str | None], list[bool]]:
    values = defaultdict(list)
    for row in rows:
        if (shown := view.shown(row)) is None:
            continue
        meant, prompts = row.meant, [row.prompt]
        if clarified is not None:
            meant = meant or tuple(reading.id for reading in row.case.readings)
            prompts = [other.prompt for other in clarified.get((row.case.id, row.prompt.seed), [])]
        asked = (outcome for prompt in prompts for outcome in view.asked(row, prompt))
        for metric, intended, hit in (*outcomes(row.case, shown, meant), *asked):
            values[metric, row.case.id, row.prompt.seed, intended].append(hit)
    return values
