"""A judge's stored answers read again with another threshold, without its model."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from onesense.core.errors import OnesenseError, unknown
from onesense.judges import with_threshold
from onesense.runs.store import Run, open_run


def rescore(folder: str | Path, judge: str, threshold: float, *, label: str | None = None) -> str:
    """Add a judge that reads stored answers with another threshold, and return its label.

    Args:
        folder: The run.
        judge: The label of the judge whose answers are read again.
        threshold: The score from which a reading counts as shown.
        label: The new judge's. The default is JUDGE@THRESHOLD.
    """
    label = label or f"{judge}@{threshold:g}"
    add_rescored_judge(open_run(folder), judge, threshold, label)
    return label


def add_rescored_judge(
    run: Run, judge: str, threshold: float, label: str, calibration: dict[str, Any] | None = None
) -> None:
    if judge not in run.spec.model_judges:
        raise unknown("judge in this run", judge, run.spec.model_judges)
    if label in run.spec.judges and run.spec.judges[label].rescored_from != judge:
        raise OnesenseError(f"The run already has another judge called {label!r}.")
    spec = with_threshold(run.spec.judges[judge], threshold)
    spec = replace(spec, rescored_from=judge, calibration=calibration)
    run.save_spec(replace(run.spec, judges={**run.spec.judges, label: spec}))
