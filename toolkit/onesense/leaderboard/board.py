"""The whole board: published and submitted rows, ranked, and the files that were skipped."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from onesense.core.errors import OnesenseError
from onesense.core.files import digest
from onesense.core.privacy import public_text
from onesense.leaderboard.entries import TABLES, BoardRow, Table
from onesense.leaderboard.published import published_rows
from onesense.leaderboard.ranking import Group, rank_table
from onesense.leaderboard.replacing import covers, row_of_run
from onesense.leaderboard.results import ImageResult, Result, parse_submission
from onesense.leaderboard.sources import dataset_id, result_readers
from onesense.leaderboard.submitted import submitted_row
from onesense.reports.shapes import RATE_COLUMNS


@dataclass(frozen=True)
class Skipped:
    file: str
    reason: str


@dataclass(frozen=True)
class Board:
    """`dataset` is where pull requests go, if the rows came from one."""

    tables: dict[Table, list[Group]]
    skipped: tuple[Skipped, ...] = ()
    dataset: str | None = None

    def records(self) -> Iterator[dict[str, Any]]:
        """Every row as plain data, in the order of the page."""
        for table, groups in self.tables.items():
            yield from ({"table": table.id} | record(table, r) for g in groups for r in g.rows)


def load_board(results: str | Path | None = None) -> Board:
    """The papers' rows, and those in `results`: a folder, one file or a dataset id."""
    skipped: list[Skipped] = []
    versions: dict[Hashable, list[tuple[str, Result]]] = defaultdict(list)
    for name, read in sorted(result_readers(results).items()) if results else ():
        file = public_text(name)
        try:
            for result in parse_submission(read()).results:
                versions[row_of_run(result) or digest(_content(result))].append((file, result))
        except OnesenseError as error:  # A bad file never stops the others.
            skipped.append(Skipped(file, str(error)))
    rows = published_rows()
    for found in versions.values():
        kept_file, kept = max(found, key=lambda one: _images(one[1]))
        rows.append(submitted_row(kept, kept_file))
        for file, result in found:
            if result is not kept and (reason := _why_left_out(result, kept, kept_file)):
                skipped.append(Skipped(file, reason))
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


def record(table: Table, row: BoardRow) -> dict[str, Any]:
    conditions = row.conditions
    figures = {
        metric + suffix: getattr(row.scores.get(metric), part, None)
        for metric in table.metrics
        for suffix, part in RATE_COLUMNS.items()
        if part == "value" or table.is_percentage(metric)
    }
    return {
        "rank": row.rank,
        "model": row.model,
        "source": row.source,
        "strategy": conditions.strategy,
        "judge": conditions.judge,
        **figures,
        **({"peoples_entropy": row.peoples_entropy} if "entropy" in table.metrics else {}),
        "settings": row.settings,
        "conditions": "; ".join(conditions.about),
        "unranked_because": "; ".join(row.unranked_because) or None,
        "credit": conditions.credit and conditions.credit.title,
        "intervals": row.intervals,
    }
