"""Paired differences between two sets of rows."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from statistics import fmean

from onesense.runs.store import Row
from onesense.runs.views import JudgeView, group_rows
from onesense.stats.intervals import paired_difference
from onesense.stats.metrics import METRICS, outcomes

# For each metric, case and (seed, intended reading): the two sides' values.
Pairs = dict[str, dict[str, list[tuple[float, float]]]]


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
            pairs[key[0]][key[1]].append((fmean(first[key]), fmean(values)))
    return pairs


def paired_changes(pairs: Pairs) -> dict[str, dict[str, float] | None]:
    changes: dict[str, dict[str, float] | None] = dict.fromkeys(METRICS)
    for metric, by_case in pairs.items():
        every = [pair for case in by_case.values() for pair in case]
        change = paired_difference([[b - a for a, b in case] for case in by_case.values()])
        changes[metric] = {
            **asdict(change),
            "before": round(100 * fmean(a for a, _ in every), 4),
            "after": round(100 * fmean(b for _, b in every), 4),
            "pairs": len(every),
        }
    return changes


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
