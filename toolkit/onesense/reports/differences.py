"""Each strategy against the raw prompts."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any, cast

from onesense.labels.audit import Audit
from onesense.reports.advice import unpaired_change
from onesense.reports.pairs import pair_up, paired_changes
from onesense.reports.shapes import Difference, Rate
from onesense.runs.store import Row
from onesense.runs.views import JudgeView, group_rows
from onesense.stats.metrics import METRICS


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
            **unpaired_change(*(cast(Rate, asdict(s[metric].estimate)) for s in (before, after))),
            "pairs": len(pairs),
        }
        for metric in before.keys() & after.keys()
    }
