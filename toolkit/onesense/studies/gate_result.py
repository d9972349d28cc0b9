"""What a gate found, as data and in words."""

from collections.abc import Sequence
from typing import TypedDict

from onesense.core.text_table import TextTable
from onesense.reports.comparison_page import Summary
from onesense.reports.comparison_shapes import CaseChange, GatedMetric, Loss
from onesense.reports.comparison_words import (
    changes_table_of,
    figure_name,
    moved,
    opening_markdown,
    worse_markdown,
)
from onesense.reports.markdown import markdown_table
from onesense.reports.shapes import Change
from onesense.studies.gate_decision import Outcome


class GatedChange(Change):
    """Its interval is about the baseline's cases, and allows for stopping early."""

    model: str
    strategy: str
    judge: str
    metric: GatedMetric


class GateResult(TypedDict):
    """`images` were needed, of the `baseline_images` that a whole run would draw."""

    outcome: Outcome
    answer: str
    failures: list[str]
    notices: list[str]
    baseline: str
    model: str
    fail_above: float
    max_lost: float
    rounds: int
    images: int
    baseline_images: int
    changes: list[GatedChange]
    worse: list[CaseChange]
    losses: list[Loss]


def gate_answer(
    outcome: Outcome,
    changes: Sequence[GatedChange],
    failures: Sequence[str],
    fail_above: float,
    spent: str,
) -> str:
    if outcome == "failed":
        return f"FAILED after {spent}: {failures[0]}"
    nearest = min(changes, key=lambda change: change["low"])
    how = moved(figure_name(nearest, nearest["metric"], changes), nearest)
    if outcome == "passed":
        return (
            f"Passed after {spent}: on these cases B is not worse by more than {fail_above:g}"
            f" points, as {how}."
        )
    return (
        f"Undecided: the budget ended after {spent}, and {how}. To go on, raise any --budget, or"
        " else add seeds to the baseline, and run the command again."
    )


def gate_summary(result: GateResult) -> Summary:
    heading = f"From {result['baseline']} (A) to {result['model']} (B)"
    return Summary(
        result["answer"],
        result["outcome"] == "failed",
        result["failures"][1:],
        result["notices"],
        [(heading, _table(result["changes"]))] if result["changes"] else [],
        "The intervals are about these cases alone, and allow for stopping early.",
    )


def gate_markdown(result: GateResult) -> str:
    blocks = opening_markdown(result["answer"], result["failures"], result["notices"])
    if result["changes"]:
        blocks += [markdown_table(_table(result["changes"])), worse_markdown(result["worse"])]
    return "\n\n".join(filter(None, blocks))


def _table(changes: Sequence[GatedChange]) -> TextTable:
    names = (figure_name(c, c["metric"], changes).removeprefix("the ") for c in changes)
    rows = {name[0].upper() + name[1:]: c for name, c in zip(names, changes, strict=True)}
    return changes_table_of(rows, "Interval")
