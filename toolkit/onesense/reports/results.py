"""A run's results as plain data."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from onesense.core.errors import OnesenseError
from onesense.core.tables import to_csv
from onesense.labels.audit import load_audit
from onesense.reports.pairs import pair_up, paired_changes
from onesense.reports.rates import summarise
from onesense.runs.spec import Spec
from onesense.runs.status import problems
from onesense.runs.store import Row, Run, open_run
from onesense.runs.views import group_rows, judge_views
from onesense.stats.metrics import METRICS

REPORT_FORMAT = 1
TARGET_WIDTH = 5.0
COUNTS = ("images", "unscored", "failed", "pending", "truncated")
Report = dict[str, Any]


def report(folder: str | Path, *, width: float = TARGET_WIDTH) -> Report:
    """Rates with intervals by model, strategy and judge, then by case and by ambiguity type.

    An audited run also has corrected rates, with the labels that an interval `width` needs.
    """
    run = open_run(folder)
    return run_report(run, list(run.rows()), width)


def run_report(run: Run, rows: Sequence[Row], width: float) -> Report:
    if not 0 < width <= 100:
        raise OnesenseError(f"--width must be above 0 and at most 100 points, not {width:g}.")
    corrected = []
    if audit := load_audit(run.folder):
        from onesense.labels.corrected import corrected_rates  # SciPy is slow to import.

        corrected = corrected_rates(run.spec, rows, audit, width)
    return build_report(run.spec, rows) | {"corrected": corrected}


def build_report(spec: Spec, rows: Sequence[Row]) -> Report:
    sections: dict[str, list[dict[str, Any]]] = {
        name: [] for name in ("results", "differences", "by_type", "by_case")
    }
    groups = group_rows(rows, lambda row: (row.model, row.prompt.strategy))
    for (model, strategy), group in groups.items():
        by_type = group_rows(group, lambda row: row.case.type)
        by_case = group_rows(group, lambda row: row.case.id)
        for view in judge_views(spec):
            control = spec.models[model].is_control
            names = {"model": model, "control": control, "strategy": strategy, "judge": view.judge}
            sections["results"].append(names | summarise(group, view))
            for noun, parts in (("type", by_type), ("case", by_case)):
                sections[f"by_{noun}"] += [
                    names | {noun: name} | summarise(part, view) for name, part in parts.items()
                ]
            raw = groups.get((model, "raw"), []) if strategy != "raw" else []
            if raw and (pairs := pair_up(raw, group, view, any_intent=True)):
                sections["differences"].append(names | {"baseline": "raw"} | paired_changes(pairs))
    return {
        "format": REPORT_FORMAT,
        "benchmark": spec.benchmark,
        "benchmark_version": spec.benchmark_version,
        "cases": len(spec.cases),
        "flagged": _flagged(spec, rows),
        **sections,
        "problems": problems(rows),
    }


def report_csv(result: Report) -> str:
    """One table: a row with neither `type` nor `case` is a total."""
    bounds = {"": "value", "_low": "low", "_high": "high"}
    rates = [metric + suffix for metric in METRICS for suffix in bounds]
    columns = ["model", "control", "strategy", "judge", "type", "case", *COUNTS, *rates]
    corrected = [
        row | {"judge": f"{row['judge']}, corrected"} for row in result.get("corrected", [])
    ]
    return to_csv(
        columns,
        (
            row | {m + s: row[m][part] for m in METRICS if row[m] for s, part in bounds.items()}
            for row in (*result["results"], *corrected, *result["by_type"], *result["by_case"])
        ),
    )


def _flagged(spec: Spec, rows: Sequence[Row]) -> dict[str, Any]:
    flagged, requested = [case for case in spec.cases if case.flags], {row.case.id for row in rows}
    return {
        "cases": len(flagged),
        "left_out": sum(case.id not in requested for case in flagged),
        "by_flag": dict(Counter(flag for case in flagged for flag in case.flags)),
    }
