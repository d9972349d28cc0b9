"""Rates over a set of rows, and paired differences between two sets."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from statistics import fmean
from typing import Any

from onesense.runs.store import Row
from onesense.runs.views import JudgeView, group_rows
from onesense.stats.intervals import paired_difference, rate
from onesense.stats.metrics import METRICS, Outcome, outcomes

# For each metric, case and (seed, intended reading): the two sides' values.
Pairs = dict[str, dict[str, list[tuple[float, float]]]]


def summarise(rows: Sequence[Row], view: JudgeView) -> dict[str, Any]:
    """Counts and rates. Failed, pending and unscored images are in no rate's denominator."""
    hits: dict[str, Counter[str]] = defaultdict(Counter)
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    scored = 0
    for row in rows:
        found = []
        if row.prompt.dialogue:
            found.append(Outcome("answered", None, any(t.answer for t in row.prompt.dialogue)))
        if (shown := view.shown(row)) is not None:
            scored += 1
            found += [*outcomes(row.case, shown, row.meant), *view.asked(row, row.prompt)]
        for metric, _, hit in found:
            hits[metric][row.case.id] += hit
            totals[metric][row.case.id] += 1
    images = sum(row.path is not None for row in rows)
    failed = sum(row.error is not None for row in rows)
    counts = {
        "images": images,
        "unscored": images - scored,
        "failed": failed,
        "pending": len(rows) - images - failed,
        "truncated": sum(bool(row.image and row.image.warnings) for row in rows),
    }
    rates = {
        metric: asdict(rate(list(hits[metric].values()), list(totals[metric].values())))
        for metric in totals
    }
    return {**counts, **dict.fromkeys(METRICS), **rates}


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
