"""An audit's sample favours likely duplicates, so its labels count only with their weights."""

from collections.abc import Collection, Sequence

from onesense.labels.audit import Audit, load_audit
from onesense.labels.tasks import Item
from onesense.labels.verdicts import HUMAN
from onesense.runs.store import Row, Run
from onesense.runs.views import JudgeView, judge_views


def sampling_audit(run: Run, rows: Sequence[Row]) -> Audit | None:
    """The audit that chose which images people see. None once they have seen them all."""
    is_partial = any(row.path and HUMAN not in row.verdicts for row in rows)
    return load_audit(run.folder) if is_partial else None


def rated_views(run: Run, rows: Sequence[Row]) -> list[JudgeView]:
    """The judges whose verdicts can simply be counted."""
    is_sample = sampling_audit(run, rows) is not None
    return [view for view in judge_views(run.spec) if not (is_sample and view.judge == HUMAN)]


def label_weights(audit: Audit, labelled: Collection[Item]) -> dict[Item, float]:
    """How many images each label stands for. One that the audit did not ask for has no weight."""
    weights: dict[Item, float] = {}
    for stratum in audit.strata:
        done = [item for item in stratum.sample if item in labelled]
        weights |= {item: len(stratum.items) / len(done) for item in done}
    return weights
