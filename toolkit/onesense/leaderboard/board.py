"""The whole board: published and submitted rows, ranked, and the files that were skipped."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from onesense.core.files import digest
from onesense.leaderboard.entries import TABLES, Table
from onesense.leaderboard.published import published_rows
from onesense.leaderboard.ranking import Group, Place, rank_table
from onesense.leaderboard.replacing import row_of_run
from onesense.leaderboard.results import ImageResult, Result
from onesense.leaderboard.sources import Skipped, dataset_id, read_submissions
from onesense.leaderboard.submitted import submitted_row

_BOUNDS = {"": "value", "_low": "low", "_high": "high"}
_NAME_COLUMNS = ("rank", "model", "source", "strategy", "judge")
_NOTE_COLUMNS = ("settings", "conditions", "unranked_because", "credit", "intervals")


@dataclass(frozen=True)
class Board:
    """`dataset` is where pull requests go, if the rows came from one."""

    tables: dict[Table, list[Group]]
    skipped: tuple[Skipped, ...] = ()
    dataset: str | None = None

    def records(self) -> Iterator[dict[str, Any]]:
        """Every row as plain data, in the order of the page."""
        for table, groups in self.tables.items():
            for group in groups:
                for place in group.places:
                    yield {"table": table.id} | record(table, place)


def load_board(results: str | Path | None = None) -> Board:
    """The papers' rows, and those in `results`: a folder, one file or a dataset id."""
    skipped: list[Skipped] = []
    latest: dict[Hashable, tuple[str, Result]] = {}
    for file, submission in read_submissions(results) if results else ():
        if isinstance(submission, Skipped):
            skipped.append(submission)
            continue
        originals = [_keep_latest(latest, file, result) for result in submission.results]
        if all(originals):
            files = ", ".join(sorted(set(filter(None, originals))))
            skipped.append(Skipped(file, f"Results that are also in {files} count only once."))
    rows = [*published_rows(), *(submitted_row(result, file) for file, result in latest.values())]
    dataset = dataset_id(results) if results else None
    return Board({table: rank_table(table, rows) for table in TABLES}, tuple(skipped), dataset)


def _keep_latest(latest: dict[Hashable, tuple[str, Result]], file: str, new: Result) -> str | None:
    """Of a run's results, the one with most images stands. For a mere copy, names the original."""
    content = new.model_dump(exclude={"examples"})
    first_file, old = latest.setdefault(key := row_of_run(new) or digest(content), (file, new))
    if old is new:
        return None
    if old.model_dump(exclude={"examples"}) == content:
        return first_file
    assert isinstance(old, ImageResult) and isinstance(new, ImageResult)
    if new.counts.scored > old.counts.scored:
        latest[key] = file, new
    return None


def columns(table: Table) -> list[str]:
    bounds = _BOUNDS if table.scale == 100 else [""]
    figures = [metric + suffix for metric in table.metrics for suffix in bounds]
    return [*_NAME_COLUMNS, *figures, *_NOTE_COLUMNS]


def record(table: Table, place: Place) -> dict[str, Any]:
    row, conditions = place.row, place.row.conditions
    cells = {
        "rank": place.rank,
        "model": row.model,
        "source": row.source,
        "strategy": conditions.strategy,
        "judge": conditions.judge,
        "settings": row.settings,
        "conditions": "; ".join(conditions.about),
        "unranked_because": "; ".join(row.unranked_because) or None,
        "intervals": row.intervals,
        "credit": conditions.credit and conditions.credit.title,
    }
    for metric, score in row.scores.items():
        if metric in table.metrics:
            cells |= {metric + suffix: getattr(score, part) for suffix, part in _BOUNDS.items()}
    return {column: cells.get(column) for column in columns(table)}
