"""The whole board: published and submitted rows, ranked, and the files that were skipped."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from onesense.core.files import digest
from onesense.leaderboard.entries import TABLES, Table
from onesense.leaderboard.published import published_rows
from onesense.leaderboard.ranking import Group, Place, rank_table
from onesense.leaderboard.sources import Skipped, is_dataset, read_submissions
from onesense.leaderboard.submitted import submitted_row

_BOUNDS = {"": "value", "_low": "low", "_high": "high"}
_NAME_COLUMNS = ("rank", "model", "source", "strategy", "judge")
_NOTE_COLUMNS = ("settings", "conditions", "unranked_because", "credit")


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
    rows, skipped = published_rows(), []
    first_seen_in: dict[str, str] = {}
    for file, submission in read_submissions(results) if results else ():
        if isinstance(submission, Skipped):
            skipped.append(submission)
            continue
        repeated = set()
        for result in submission.results:
            identity = digest(result.model_dump(exclude={"examples"}))
            if identity in first_seen_in:
                repeated.add(first_seen_in[identity])
            else:
                first_seen_in[identity] = file
                rows.append(submitted_row(result, file))
        if repeated:
            reason = f"Results that are also in {', '.join(sorted(repeated))} count only once."
            skipped.append(Skipped(file, reason))
    dataset = str(results) if results and is_dataset(results) else None
    return Board({table: rank_table(table, rows) for table in TABLES}, tuple(skipped), dataset)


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
        "credit": conditions.credit and conditions.credit.title,
    }
    for metric, score in row.scores.items():
        if metric in table.metrics:
            cells |= {metric + suffix: getattr(score, part) for suffix, part in _BOUNDS.items()}
    return {column: cells.get(column) for column in columns(table)}
