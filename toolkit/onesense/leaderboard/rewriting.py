"""Does rewriting help? A sentence for each model that has rows of raw and rewritten prompts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import cast

from onesense.leaderboard.entries import BoardRow
from onesense.reports.advice import Trial, advise, unpaired_change
from onesense.reports.shapes import Rate


def rewriting_findings(rows: Iterable[BoardRow]) -> Iterator[tuple[BoardRow, str]]:
    """Each model's raw row, with what the other strategies made of it."""
    alike: dict[tuple[str, str], list[BoardRow]] = defaultdict(list)
    for row in rows:
        if row.experiment:
            alike[row.model, row.experiment].append(row)
    for members in alike.values():
        raw = next((row for row in members if row.conditions.strategy == "raw"), None)
        others = [row for row in members if row.conditions.strategy != "raw"]
        # As in a report, figures that people's labels correct come before the judge's own.
        corrected = [row for row in others if row.change_is_corrected]
        if raw:
            trials = [_trial(raw, row) for row in corrected or others]
            if said := advise(raw.model, trials, raw.cases, corrected=bool(corrected)):
                yield raw, said


def _trial(raw: BoardRow, row: BoardRow) -> Trial:
    """Rows of different runs, and published ones, have no paired change."""
    unpaired = {
        metric: unpaired_change(cast(Rate, asdict(before)), cast(Rate, asdict(after)))
        for metric, before in raw.scores.items()
        if (after := row.scores.get(metric)) and None not in (before.low, after.low)
    }
    return Trial(row.conditions.strategy, row.change_from_raw or unpaired)
