"""A comparison in words and tables, shared by the page and the Markdown."""

from collections.abc import Iterator, Mapping, Sequence

from onesense.core.text_table import Cell, TextTable
from onesense.reports.comparison_shapes import GATED_METRICS, CaseChange, Compared, Comparison
from onesense.reports.markdown import markdown_table, markdown_text
from onesense.reports.shapes import Change
from onesense.stats.metrics import METRICS

_CASES_LISTED = 15


def answer(results: Sequence[Compared], failures: Sequence[str], fail_above: float | None) -> str:
    if failures:
        return f"FAILED: {failures[0]}"
    if not (gated := list(_gated(results))):
        return (
            "Nothing was checked: the runs have neither a single-sense rate nor faithfulness"
            " by a shared judge."
        )
    if fail_above is None:
        return _direction(gated)
    name, change = min(gated, key=lambda entry: entry[1]["low"])
    if rules_out_fall(results, fail_above):
        return (
            f"Passed: B is not worse by more than {fail_above:g} points, as {moved(name, change)}."
        )
    if change["high"] < 0:
        return (
            f"Passed, but B is worse, and there is too little data to rule out a fall of more"
            f" than {fail_above:g} points: {moved(name, change)}."
        )
    fall = f"a fall of {fail_above:g} points" if fail_above else "a small fall"
    return f"Passed, but with too little data to see {fall}: {moved(name, change)}."


def rules_out_fall(results: Sequence[Compared], fail_above: float | None) -> bool:
    lows = [change["low"] for _, change in _gated(results)]
    return bool(lows) and (fail_above is None or min(lows) >= -fail_above)


def falls(results: Sequence[Compared], fail_above: float | None) -> list[str]:
    return [
        fell(figure_name(result, metric, results), change, fail_above or 0)
        for result in results
        for metric in result["regressions"]
        if (change := result[metric])
    ]


def fell(name: str, change: Change, fail_above: float) -> str:
    return f"{name} fell by more than {fail_above:g} points, {_figures(change)}."


def figure_name(
    result: Mapping[str, object], metric: str, among: Sequence[Mapping[str, object]]
) -> str:
    name = "the single-sense rate" if metric == "single_sense" else METRICS[metric].lower()
    parts = [
        str(result[p]) for p in ("model", "strategy", "judge") if len({r[p] for r in among}) > 1
    ]
    return f"{name} ({', '.join(parts)})" if parts else name


def heading(result: Compared) -> str:
    models = f"{result['baseline']} (A) to {result['model']} (B)"
    return f"From {models}: {result['strategy']} prompts, judged by {result['judge']}"


def changes_table(result: Compared, confidence: float) -> TextTable:
    changes: dict[str, Change | None] = {metric: result[metric] for metric in METRICS}  # type: ignore[literal-required]
    return changes_table_of(
        {METRICS[m]: c for m, c in changes.items() if c}, f"{confidence:.4g}% interval"
    )


def changes_table_of(changes: Mapping[str, Change], interval: str) -> TextTable:
    rows = [
        (
            name,
            f"{c['before']:.1f}%",
            f"{c['after']:.1f}%",
            f"{c['value']:+.1f}",
            _interval(c),
            f"{c['pairs']:,}",
        )
        for name, c in changes.items()
    ]
    headers = ["Metric", "A", "B", "Change", interval, "Pairs"]
    return TextTable(headers, [list(map(Cell, row)) for row in rows], 1)


def case_change(change: CaseChange) -> str:
    return f"{METRICS[change['metric']].lower()} {change['before']:.0f}% to {change['after']:.0f}%"


def comparison_markdown(comparison: Comparison) -> str:
    """For a pull request, and readable as it is."""
    blocks = opening_markdown(comparison["answer"], comparison["failures"], comparison["notices"])
    for result in comparison["results"]:
        blocks.append(f"### {markdown_text(heading(result))}")
        blocks.append(markdown_table(changes_table(result, comparison["confidence"])))
        blocks.append(worse_markdown(result["worse"]))
    return "\n\n".join(filter(None, blocks))


def opening_markdown(answer: str, failures: Sequence[str], notices: Sequence[str]) -> list[str]:
    """The answer holds the first failure."""
    return [
        f"**{markdown_text(answer)}**",
        *(f"FAILED: {markdown_text(failure)}" for failure in failures[1:]),
        *(f"Note: {markdown_text(notice)}" for notice in notices),
    ]


def worse_markdown(worse: Sequence[CaseChange]) -> str:
    lines = [
        f"- Worse: {markdown_text(c['case'])}: {case_change(c)}" for c in worse[:_CASES_LISTED]
    ]
    if len(worse) > _CASES_LISTED:
        lines.append(f"- And {len(worse) - _CASES_LISTED:,} more; --json lists all.")
    return "\n".join(lines)


def _gated(results: Sequence[Compared]) -> Iterator[tuple[str, Change]]:
    for result in results:
        for metric in GATED_METRICS:
            if change := result[metric]:
                yield figure_name(result, metric, results), change


def _direction(gated: Sequence[tuple[str, Change]]) -> str:
    worst = min(gated, key=lambda entry: entry[1]["high"])
    best = max(gated, key=lambda entry: entry[1]["low"])
    if worst[1]["high"] < 0:
        return f"B is worse: {moved(*worst)}."
    if best[1]["low"] > 0:
        return f"B is better: {moved(*best)}."
    return f"The data shows no clear change: {moved(*worst)}."


def moved(name: str, change: Change) -> str:
    return f"{name} went {_figures(change)}"


def _figures(change: Change) -> str:
    rates = f"from {change['before']:.1f}% to {change['after']:.1f}%"
    return f"{rates} (a change of {_interval(change)} points)"


def _interval(change: Change) -> str:
    return f"{change['low']:+.1f} to {change['high']:+.1f}"
