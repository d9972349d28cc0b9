"""Ranks within groups of rows that were measured in the same way."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace

from onesense.leaderboard.entries import BoardRow, Conditions, Table
from onesense.stats.intervals import Estimate
from onesense.stats.metrics import LOWER_IS_BETTER


@dataclass(frozen=True)
class Group:
    """Best first, by `metric`. The group of rows that do not rank has no `conditions`."""

    conditions: Conditions | None
    metric: str
    rows: tuple[BoardRow, ...]

    @property
    def measured(self) -> set[str]:
        return {metric for row in self.rows for metric in row.scores}

    def is_tied(self, row: BoardRow) -> bool:
        return bool(row.rank) and sum(other.rank == row.rank for other in self.rows) > 1

    def fewest_duplicates(self) -> tuple[list[BoardRow], int]:
        """The rows with the lowest HDR, and how many more are level by their intervals."""
        rows = [row for row in self.rows if row.rank and "hdr" in row.scores]
        if len(rows) < 2:
            return [], 0
        rates = [row.scores["hdr"] for row in rows]
        best = [row for row in rows if row.scores["hdr"].value == min(r.value for r in rates)]
        return best, ranks(rates, lower_is_better=True).count(1) - len(best)


def ranks(scores: Sequence[Estimate], *, lower_is_better: bool = False) -> list[int]:
    """Each score's rank, such as 1, 1, 3.

    Going down from the best, a score shares the current rank while its interval overlaps that of
    the rank's best score. So a wide interval never lifts a score above a better one, and a chain
    of overlaps does not tie the whole table. Without intervals, only equal scores tie.
    """
    sign = -1 if lower_is_better else 1
    by_value: dict[float, list[float]] = defaultdict(list)
    for score in scores:
        ends = (score.value if end is None else end for end in (score.low, score.high))
        by_value[sign * score.value] += [sign * end for end in ends]
    rank_of, rank, floor = {}, 0, float("inf")
    for value in sorted(by_value, reverse=True):
        if max(by_value[value]) < floor:
            rank = 1 + sum(sign * score.value > value for score in scores)
            floor = min(by_value[value])
        rank_of[value] = rank
    return [rank_of[sign * score.value] for score in scores]


def rank_table(table: Table, rows: Iterable[BoardRow]) -> list[Group]:
    """Published groups first, then the larger ones, and last the rows that do not rank."""
    comparable: dict[Hashable, list[BoardRow]] = defaultdict(list)
    unranked: list[BoardRow] = []
    for row in rows:
        if row.table == table.id:
            key = row.conditions.key or row.conditions  # A function's name is no condition.
            (unranked if row.unranked_because else comparable[key]).append(row)
    groups = [_ranked(table, members[0].conditions, members) for members in comparable.values()]
    groups.sort(key=lambda group: (group.rows[0].source != "published", -len(group.rows)))
    if unranked:
        # By name: an order by score would be a ranking in all but name.
        unranked.sort(key=lambda row: (row.source, row.model.casefold()))
        groups.append(Group(None, table.metrics[0], tuple(unranked)))
    return groups


def _ranked(table: Table, conditions: Conditions, rows: Sequence[BoardRow]) -> Group:
    metric = next(name for name in table.metrics if all(name in row.scores for row in rows))
    sign = 1 if metric in LOWER_IS_BETTER else -1
    rows = sorted(rows, key=lambda row: (sign * row.scores[metric].value, row.model))
    found = ranks([row.scores[metric] for row in rows], lower_is_better=sign > 0)
    ranked = (replace(row, rank=rank) for row, rank in zip(rows, found, strict=True))
    return Group(conditions, metric, tuple(ranked))
