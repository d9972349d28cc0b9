"""Rates over a set of rows."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from onesense.runs.store import Row
from onesense.runs.views import JudgeView
from onesense.stats.intervals import rate
from onesense.stats.metrics import METRICS, Outcome, outcomes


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
