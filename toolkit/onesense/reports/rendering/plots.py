"""Rates laid out as bars with their intervals. The page draws them, in its own colours."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from onesense.reports.rendering.presentation import model_name, telling_metrics
from onesense.reports.shapes import Rate
from onesense.stats.metrics import LOWER_IS_BETTER, METRICS

_COLOURS = ("#7d8ea3", "#d9822b", "#2a9c90", "#9a6fb8", "#c95b72")
_AXIS_ENDS = (5, 10, 20, 50, 100)


class Bar(NamedTuple):
    label: str
    rate: Rate
    colour: str


class Panel(NamedTuple):
    """One metric, on an axis from 0 to `end`."""

    title: str
    better: str
    end: int
    bars: list[Bar]


def rates_plot(results: Sequence[Mapping[str, Any]]) -> list[Panel]:
    """A panel for each metric that applies. A label has only what tells its result apart."""
    names = ("type", "judge", "model", "strategy")
    varying = [name for name in names if len({result.get(name) for result in results}) > 1]
    strategies = list(dict.fromkeys(result["strategy"] for result in results))
    panels = []
    for metric in telling_metrics(results):
        bars = [
            Bar(
                " · ".join(model_name(r) if n == "model" else r[n] for n in varying or ["model"]),
                r[metric],
                _COLOURS[strategies.index(r["strategy"]) % len(_COLOURS)],
            )
            for r in results
            if r[metric]
        ]
        end = next(end for end in _AXIS_ENDS if all(bar.rate["high"] <= end for bar in bars))
        better = "lower" if metric in LOWER_IS_BETTER else "higher"
        panels.append(Panel(METRICS[metric], better, end, bars))
    return panels
