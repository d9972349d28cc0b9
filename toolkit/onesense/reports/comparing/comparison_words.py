"""A comparison in words and tables, shared by the page and the Markdown."""

from collections.abc import Mapping, Sequence
from typing import Any

from onesense.core.text_table import Cell, TextTable
from onesense.reports.comparing.comparison_shapes import (
    GATED_METRICS,
    CaseChange,
    Comparison,
    GatedChange,
    GatedMetric,
    SenseChange,
)
from onesense.reports.shapes import PairedChange
from onesense.stats.metrics import METRICS

_NAMES = {"single_sense": "the single-sense rate", "faithfulness": "faithfulness", "hdr": "HDR"}


def harm(change: PairedChange, metric: GatedMetric) -> list[float]:
    """How many points worse B is: at least, as measured, and at most."""
    ends = change["low"], change["value"], change["high"]
    return sorted(-GATED_METRICS[metric] * end for end in ends)


def is_clearly_worse(result: Comparison) -> bool:
    return any(harm(change, change["metric"])[0] > 0 for change in result["changes"])


def answer(result: Comparison) -> str:
    changes, limit, is_gate = result["changes"], result["fail_above"], result["rounds"] is not None
    spent = f" after {result['images']:,} of {result['baseline_images']:,} images" * is_gate
    if result["failures"]:
        return f"FAILED{spent}: {result['failures'][0]}"
    if not changes:
        return "Nothing was checked: no judge gives a single-sense rate, HDR or faithfulness."
    if limit is None:
        worst = max(changes, key=lambda change: harm(change, change["metric"])[0])
        best = min(changes, key=lambda change: harm(change, change["metric"])[2])
        if is_clearly_worse(result):
            return f"B is worse: {_moved(worst, changes)}."
        if harm(best, best["metric"])[2] < 0:
            return f"B is better: {_moved(best, changes)}."
        return f"The data shows no clear change: {_moved(worst, changes)}."
    how = _moved(max(changes, key=lambda change: harm(change, change["metric"])[2]), changes)
    if result["outcome"] == "passed":
        scope = "on these cases " * is_gate
        return f"Passed{spent}: {scope}B is not worse by more than {limit:g} points, as {how}."
    ended = f"the budget ended{spent} with" if is_gate else "there is"
    return (
        f"Undecided: {ended} too little data to rule out that B is worse by more than {limit:g}"
        f" points, as {how}. {_remedy(result)}"
    )


def _remedy(result: Comparison) -> str:
    if not (needed := result["images_needed"]):
        return "B is too near the limit for any likely amount of data to decide it."
    amount = f"It needs about {needed - result['images']:,} more images, {needed:,} in all"
    if result["rounds"] is None:
        return f"{amount}, in each run. More cases help more than more seeds."
    grow = " and add seeds to the baseline" * (needed > result["baseline_images"])
    return f"{amount}. Raise any --budget{grow}, and run the command again."


def fell(change: GatedChange, among: Sequence[GatedChange], fail_above: float | None) -> str:
    verb = "fell" if GATED_METRICS[change["metric"]] > 0 else "rose"
    return f"{_name(change, among)} {verb} by more than {fail_above:g} points, {_figures(change)}."


def table(result: Comparison, part: Mapping[str, Any]) -> tuple[str, TextTable]:
    """For one of its `results`, with a heading."""
    interval = "Interval" if result["rounds"] else f"{result['confidence']:.4g}% interval"
    rows = []
    for metric, name in METRICS.items():
        if change := part[metric]:
            rates = f"{change['before']:.1f}%", f"{change['after']:.1f}%", f"{change['value']:+.1f}"
            rows.append([*map(Cell, (name, *rates, _interval(change), f"{change['pairs']:,}"))])
    heading = "From {baseline} (A) to {model} (B): {strategy} prompts, judged by {judge}"
    headers = ["Metric", "A", "B", "Change", interval, "Pairs"]
    return heading.format_map(part), TextTable(headers, rows, 1)


def case_change(change: CaseChange) -> str:
    name = _NAMES[change["metric"]].removeprefix("the ")
    return f"{name} {change['before']:.0f}% to {change['after']:.0f}%, {change['strategy']} prompts"


def sense_change(change: SenseChange) -> str:
    word = f"{change['word']} goes " * (change["word"] != change["case"])
    return (
        f"{word}from {change['before']} ({change['before_share']:.0f}% of A's images) to"
        f" {change['after']} ({change['after_share']:.0f}% of B's), {change['strategy']} prompts"
    )


def how_many_worse(result: Comparison) -> str:
    worse, better = (
        len({case["case"] for part in result["results"] for case in part[side]})
        for side in ("worse", "better")
    )
    return f"{worse:,} case{'s' * (worse != 1)} got worse, and {better:,} better"


def _name(change: GatedChange, among: Sequence[GatedChange]) -> str:
    parts = [change[p] for p in ("model", "strategy", "judge") if len({c[p] for c in among}) > 1]
    return _NAMES[change["metric"]] + f" ({', '.join(parts)})" * bool(parts)


def _moved(change: GatedChange, among: Sequence[GatedChange]) -> str:
    return f"{_name(change, among)} went {_figures(change)}"


def _figures(change: PairedChange) -> str:
    rates = f"from {change['before']:.1f}% to {change['after']:.1f}%"
    return f"{rates} (a change of {_interval(change)} points)"


def _interval(change: PairedChange) -> str:
    return f"{change['low']:+.1f} to {change['high']:+.1f}"
