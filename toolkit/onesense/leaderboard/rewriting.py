"""Does rewriting help? A sentence for each model that has rows of raw and rewritten prompts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from onesense.leaderboard.entries import METRIC_NAMES, BoardRow, Table
from onesense.stats.intervals import Estimate
from onesense.stats.metrics import LOWER_IS_BETTER


def rewriting_findings(table: Table, rows: Iterable[BoardRow]) -> Iterator[tuple[BoardRow, str]]:
    """Each model's raw row, with what the other strategies made of it."""
    alike: dict[tuple[str, str], list[BoardRow]] = defaultdict(list)
    for row in rows:
        if row.experiment:
            alike[row.model, row.experiment].append(row)
    for members in alike.values():
        raw = next((row for row in members if row.conditions.strategy == "raw"), None)
        others = [row for row in members if row.conditions.strategy != "raw"]
        if raw and others:
            yield raw, " ".join(_effect(table, raw, row) for row in others)


def _effect(table: Table, raw: BoardRow, row: BoardRow) -> str:
    metric = next(name for name in table.metrics if name in raw.scores and name in row.scores)
    before, after = raw.scores[metric], row.scores[metric]
    if change := row.change_from_raw.get(metric):
        rise = _direction(Estimate(0, 0, 0), change)
        basis = f" ({change.low:+.1f} to {change.high:+.1f} points, paired)"
    else:
        rise, basis = _direction(before, after), ""
    gain = -rise if metric in LOWER_IS_BETTER else rise
    prompts = f"{row.conditions.strategy} prompts"
    verdict = {
        1: f"Yes, {prompts} help",
        -1: f"No, {prompts} do harm",
        0: f"The data cannot tell whether {prompts} help",
    }[gain]
    name = METRIC_NAMES[metric]
    figures = f"from {before.value:.1f}% to {after.value:.1f}%"
    return f"{verdict}: {name if name.isupper() else name.lower()} goes {figures}{basis}."


def _direction(before: Estimate, after: Estimate) -> int:
    """1 for a clear rise and -1 for a clear fall: the intervals are apart."""
    if before.low is None or before.high is None or after.low is None or after.high is None:
        return 0
    return (after.low > before.high) - (after.high < before.low)
