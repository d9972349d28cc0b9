"""What a new run has lost. Rates leave such images out, so they could hide any fall."""

from collections import Counter

from onesense.labels.verdicts import HUMAN
from onesense.reports.comparing.comparison_shapes import Loss
from onesense.reports.comparing.matching import Match
from onesense.runs.spec import Spec
from onesense.runs.store import Row

MAX_LOST = 5.0
_NAMES_LISTED = 5


def is_lost(row: Row, judge: str | None) -> bool:
    """People label only a sample, so an image without their verdict is no loss."""
    return not row.path or (judge != HUMAN and row.scores(judge) is None)


def loss_of(match: Match, new: Spec) -> Loss:
    judge = str(match.view.judge)
    lost = [row for row in match.after if is_lost(row, judge)]
    planned, cases = ({r.prompt.key for r in match.after}, {r.case.id for r in match.after})
    spared = set(new.seeds if new.rounds else ())  # A run that stopped early did not need these.
    absent = sum(
        row.prompt.key not in planned and not (row.case.id in cases and row.prompt.seed in spared)
        for row in match.before
        if not is_lost(row, judge)
    )
    had, has = (
        {row.case.id for row in rows if not is_lost(row, judge)}
        for rows in (match.before, match.after)
    )
    errors = Counter(
        row.error or (row.verdicts[judge].error if judge in row.verdicts else None) for row in lost
    )
    asked = len(match.after) + absent
    return {
        "model": match.model,
        "strategy": match.strategy,
        "judge": judge,
        "asked": asked,
        "failed": sum(bool(row.error) for row in lost),
        "pending": sum(not (row.error or row.path) for row in lost),
        "unscored": sum(bool(row.path) and not row.error for row in lost),
        "absent": absent,
        "share": round(100 * (len(lost) + absent) / max(asked, 1), 4),
        "cause": next((error for error, _ in errors.most_common() if error), None),
        "cases": sorted(had - has),
    }


def describe_loss(loss: Loss) -> str:
    counts = {kind: loss[kind] for kind in ("failed", "pending", "unscored", "absent")}
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in counts.items() if count)
    return (
        f"{loss['model']} lost {sum(counts.values()):,} of {loss['asked']:,} {loss['strategy']}"
        f" images ({loss['share']:.1f}%: {kinds})"
    )


def failure_by(loss: Loss, new: Spec, max_lost: float) -> str | None:
    """Why this loss fails B, if it does."""
    cause = f" The commonest error: {loss['cause']}" if loss["cause"] else ""
    if loss["cases"] and loss["model"] not in new.models:
        return f"B lacks the model {loss['model']}, which A has. --models compares just one."
    if loss["cases"] and loss["absent"] == loss["asked"]:
        return f"B lacks the strategy {loss['strategy']}, which A has."
    if loss["share"] > max_lost and not (loss["cases"] and loss["absent"]):
        return f"{describe_loss(loss)}, and {max_lost:g}% is allowed.{cause}"
    if cases := loss["cases"]:
        more = f" and {len(cases) - _NAMES_LISTED:,} more" * (len(cases) > _NAMES_LISTED)
        return (
            f"{describe_loss(loss)}. It lacks whole cases that A has:"
            f" {', '.join(cases[:_NAMES_LISTED])}{more}.{cause}"
        )
    return None
