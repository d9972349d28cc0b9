"""Paired differences between two sets of rows, and each strategy against the raw prompts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from statistics import fmean
from typing import Any, NamedTuple, cast

from onesense.labels.audit import Audit
from onesense.reports.advice import unpaired_change
from onesense.reports.shapes import ByMetric, Difference, PairedChange, as_rate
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
        by_seed = group_rows(every, lambda pair: pair.seed).values()
        differences = [[fmean(pair.after - pair.before for pair in pairs) for pairs in by_seed]]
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


def differences(
    model: Mapping[str, Any], rows: Sequence[Row], view: JudgeView, audit: Audit | None
) -> Iterator[Difference]:
    """For one model's rows: the judge's differences, then those that its audit corrects.

    Each gets the names in `model`.
    """
    strategies = group_rows(rows, lambda row: row.prompt.strategy)
    if not (raw := strategies.pop("raw", None)):
        return

    def named(strategy: str, changes: Any, *, corrected: bool) -> Difference:
        names = {**model, "strategy": strategy, "baseline": "raw", "corrected": corrected}
        return cast(Difference, names | dict.fromkeys(METRICS) | changes)

    for strategy, rewritten in strategies.items():
        if pairs := pair_up(raw, rewritten, view, any_intent=True):
            yield named(strategy, paired_changes(pairs), corrected=False)
    if audit and audit.judge == view.judge:
        for strategy, rewritten in strategies.items():
            if changes := _corrected(raw, rewritten, view, audit):
                yield named(strategy, changes, corrected=True)


def trusted(found: Sequence[Difference]) -> list[Difference]:
    """Of one model's differences by one judge, those to choose a strategy by."""
    return [difference for difference in found if difference["corrected"]] or list(found)


def _corrected(
    raw: Sequence[Row], rewritten: Sequence[Row], view: JudgeView, audit: Audit
) -> dict[str, Any]:
    """The two sides' samples were drawn apart, so their labels are not paired."""
    from onesense.labels.corrected import correct_rows  # SciPy is slow to import.

    by_seed = {(row.case.id, row.prompt.seed): row for row in raw if row.path}
    pairs = [
        (replace(first, prompt=replace(first.prompt, intended=row.prompt.intended)), row)
        for row in rewritten
        if row.path and (first := by_seed.get((row.case.id, row.prompt.seed)))
    ]
    before, after = (correct_rows([pair[side] for pair in pairs], audit, view) for side in (0, 1))
    return {
        metric: {
            **unpaired_change(*(as_rate(s[metric].estimate) for s in (before, after))),
            "pairs": len(pairs),
        }
        for metric in before.keys() & after.keys()
    }
