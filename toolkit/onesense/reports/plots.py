"""The report's plots, as SVG."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from onesense.reports.presentation import telling_metrics
from onesense.stats.metrics import LOWER_IS_BETTER, METRICS

_COLOURS = ("#5b6b7f", "#d9822b", "#2a8c82", "#7a5195", "#b5475d")
# Text is drawn by the browser in its own fonts, and "$" in a label is not mathematics.
_STYLE: Any = {"svg.fonttype": "none", "svg.hashsalt": "onesense", "text.parse_math": False}


def rates_plot(results: Sequence[Mapping[str, Any]], labels: Sequence[str]) -> bytes | None:
    """A panel for each metric that applies, with a bar and an interval for each result."""
    metrics = telling_metrics(results)
    if not metrics:
        return None
    strategies = list(dict.fromkeys(result["strategy"] for result in results))
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(11, 0.9 + 0.34 * len(results)), layout="constrained")
        panels = figure.subplots(1, len(metrics), sharey=True, squeeze=False)[0]
        for panel, metric in zip(panels, metrics, strict=True):
            for position, result in enumerate(results):
                if rate := result[metric]:
                    colour = _COLOURS[strategies.index(result["strategy"]) % len(_COLOURS)]
                    panel.barh(position, rate["value"], height=0.6, color=colour)
                    panel.hlines(position, rate["low"], rate["high"], color="#1c232b")
            better = "lower" if metric in LOWER_IS_BETTER else "higher"
            panel.set_title(f"{METRICS[metric]}, %\n{better} is better", fontsize=10)
            panel.set_xlim(left=0)
            panel.tick_params(axis="y", length=0)
            panel.spines[["top", "right"]].set_visible(False)
        panels[0].set_yticks(range(len(results)), [label[-60:] for label in labels])
        panels[0].set_ylim(len(results) - 0.5, -0.5)
        buffer = io.BytesIO()
        figure.savefig(buffer, format="svg", metadata={"Date": None})
    return buffer.getvalue()
