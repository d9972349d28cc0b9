"""The whole board: published and submitted rows, ranked, and the files that were skipped."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from onesense.core.files import digest
from onesense.leaderboard.entries import TABLES, Table
from onesense.leaderboard.published import published_rows
from onesense.leaderboard.ranking import Group, Place, rank_table
from onesense.leaderboard.replacing import covers, row_of_run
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
    versions: dict[Hashable, list[tuple[str, Result]]] = defaultdict(list)
    for file, submission in read_submissions(results) if results else ():
        if isinstance(submission, Skipped):
            skipped.append(submission)
            continue
        for result in submission.results:
            versions[row_of_run(result) or digest(_content(result))].append((file, result))
    shown = [max(found, key=lambda one: _images(one[1])) for found in versions.values()]
    for (kept_file, kept), found in zip(shown, versions.values(), strict=True):
        skipped += [
            Skipped(file, reason)
            for file, result in found
            if result is not kept and (reason := _why_left_out(result, kept, kept_file))
        ]
    rows = [*published_rows(), *(submitted_row(result, file) for file, result in shown)]
    dataset = dataset_id(results) if results else None
    tables = {table: rank_table(table, rows) for table in TABLES}
    return Board(tables, tuple(dict.fromkeys(skipped)), dataset)


def _images(result: Result) -> int:
    return result.counts.scored if isinstance(result, ImageResult) else 0


def _content(result: Result) -> dict[str, Any]:
    """Without what depends on a flag, on the run's other strategies or on the release."""
    return result.model_dump(exclude={"examples", "change_from_raw", "raw_rates", "judge_name"})


def _why_left_out(result: Result, kept: Result, kept_file: str) -> str | None:
    """None for a result that the run has simply outgrown."""
    if _content(result) == _content(kept):
        return f"Results that are also in {kept_file} count only once."
    assert isinstance(result, ImageResult) and isinstance(kept, ImageResult)
    if covers(kept, result) and _images(kept) > _images(result):
        return None
    return (
        f"Its {result.strategy.name} result for {result.model} differs from that of the same run"
        f" in {kept_file}, which is shown. Remove the file that is out of date."
    )


def columns(table: Table) -> list[str]:
    figures = [m + s for m in table.metrics for s in (_BOUNDS if table.is_percentage(m) else [""])]
    figures += ["peoples_entropy"] * ("entropy" in table.metrics)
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
        "peoples_entropy": row.peoples_entropy,
        "intervals": row.intervals,
        "credit": conditions.credit and conditions.credit.title,
    }
    for metric, score in row.scores.items():
        if metric in table.metrics:
            cells |= {metric + suffix: getattr(score, part) for suffix, part in _BOUNDS.items()}
    return {column: cells.get(column) for column in columns(table)}
