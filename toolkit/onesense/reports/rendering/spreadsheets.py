"""A report as CSV."""

from collections.abc import Mapping
from typing import Any

from onesense.core.tables import to_csv
from onesense.reports.rates import COUNTS, RARE_COUNTS
from onesense.reports.shapes import Report
from onesense.stats.metrics import METRICS

_NAMES = ("model", "control", "strategy", "judge")
_BOUNDS = {"": "value", "_low": "low", "_high": "high"}


def report_csv(result: Report) -> str:
    """One table: a row with neither `type` nor `case` is a total."""
    columns = [*_NAMES, "type", "case", *COUNTS]
    columns += [metric + suffix for metric in METRICS for suffix in _BOUNDS]
    columns += [f"{metric}_images" for metric in METRICS]
    columns += ["missed", *RARE_COUNTS, "judge_found", "judge_false_alarms", "correct_with", "name"]
    corrected = [{**row, "judge": f"{row['judge']}, corrected"} for row in result["corrected"]]
    rows = (*result["results"], *corrected, *result["by_type"], *result["by_case"])
    return to_csv(columns, (_flattened(row, result) for row in rows))


def senses_csv(result: Report) -> str:
    """A row for each sense of each word. `images` and `entropy` are the word's."""
    return to_csv(
        [*_NAMES, "word", "meant", "sense", "share", "images", "entropy"],
        (
            {**word, "sense": sense, "share": share}
            for word in result["senses"]
            for sense, share in word["shares"].items()
        ),
    )


def _flattened(row: Mapping[str, Any], result: Report) -> dict[str, Any]:
    cells = dict(row)
    cells |= {m + s: row[m][part] for m in METRICS if row[m] for s, part in _BOUNDS.items()}
    cells |= {f"{metric}_images": n for metric, n in row.get("rated_images", {}).items()}
    if facts := result["judges"].get(row["judge"]):
        cells["correct_with"] = facts["correct_with"]
        if (measured := facts["measured"]) and row["hdr"]:
            cells["judge_found"] = measured["found"]["value"]
            cells["judge_false_alarms"] = measured["false_alarms"]["value"]
    return cells
