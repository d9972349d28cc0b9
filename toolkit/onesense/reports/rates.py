"""Rates over a set of rows."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, field
from typing import cast

from onesense.core.nouns import Case
from onesense.reports.shapes import Summary
from onesense.runs.store import Row
from onesense.runs.views import JudgeView, group_rows
from onesense.stats.intervals import rate
from onesense.stats.metrics import METRICS, Outcome, is_miss, outcomes

COUNTS = ("images", "unscored", "failed", "pending", "truncated")
RARE_COUNTS = ("negative_prompt_ignored", "revised")


@dataclass
class Tally:
    """What one case's rows add up to. An image may count toward a metric more than once."""

    case: Case
    counts: Counter[str] = field(default_factory=Counter)
    # The number of images by what they show and what was meant.
    findings: Counter[tuple[frozenset[str], tuple[str, ...]]] = field(default_factory=Counter)
    hits: Counter[str] = field(default_factory=Counter)
    totals: Counter[str] = field(default_factory=Counter)
    rated_images: Counter[str] = field(default_factory=Counter)

    def add(self, found: Sequence[Outcome], images: int = 1) -> None:
        for metric, _, hit in found:
            self.hits[metric] += images * hit
            self.totals[metric] += images
        for metric in {outcome.metric for outcome in found}:
            self.rated_images[metric] += images


def tallies(rows: Sequence[Row], view: JudgeView) -> list[Tally]:
    return [_tally(part, view) for part in group_rows(rows, lambda row: row.case.id).values()]


def _tally(rows: Sequence[Row], view: JudgeView) -> Tally:
    tally = Tally(rows[0].case)
    counts = tally.counts
    for row in rows:
        counts["failed" if row.error else "images" if row.path else "pending"] += 1
        if image := row.image:
            counts["truncated"] += bool(image.warnings)
            counts["negative_prompt_ignored"] += image.negative_prompt_ignored
            counts["revised"] += image.revised_prompt not in (None, row.prompt.text)
        if dialogue := row.prompt.dialogue:
            tally.add([Outcome("answered", None, any(turn.answer for turn in dialogue))])
        if (shown := view.shown(row)) is not None:
            tally.findings[frozenset(shown), row.meant] += 1
            if dialogue:
                tally.add(list(view.asked(row, row.prompt)))
    for (found, meant), images in tally.findings.items():
        tally.add(list(outcomes(tally.case, set(found), meant)), images)
        counts["missed"] += images * is_miss(tally.case, set(found), meant)
    counts["unscored"] = counts["images"] - tally.findings.total()
    return tally


def summarise(parts: Collection[Tally]) -> Summary:
    """Counts and rates. Failed, pending and unscored images are in no rate's denominator."""
    counts = {name: sum(part.counts[name] for part in parts) for name in (*COUNTS, *RARE_COUNTS)}
    scored = counts["images"] - counts["unscored"]
    rates, rated_images = dict.fromkeys(METRICS), {}
    for metric in METRICS:
        if rated := [part for part in parts if metric in part.totals]:
            hits, totals = [p.hits[metric] for p in rated], [p.totals[metric] for p in rated]
            rates[metric] = asdict(rate(hits, totals))
            rated_images[metric] = sum(part.rated_images[metric] for part in rated)
    missed = round(100 * sum(p.counts["missed"] for p in parts) / scored, 4) if scored else None
    return cast(Summary, {**counts, **rates, "rated_images": rated_images, "missed": missed})


def joined_by_case(parts: Sequence[Tally]) -> list[Tally]:
    """Several models' images of one case are not independent either, so they are one cluster."""
    joined: dict[str, Tally] = {}
    for part in parts:
        whole = joined.setdefault(part.case.id, Tally(part.case))
        for name in ("counts", "findings", "hits", "totals", "rated_images"):
            getattr(whole, name).update(getattr(part, name))
    return list(joined.values())
