"""A run that stops once its rates are precise enough."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, TypedDict

from onesense.core.errors import OnesenseError
from onesense.core.runtime import Runtime
from onesense.core.text_table import Cell, TextTable
from onesense.reports.shapes import Rate
from onesense.runs.request import Request, prepare_run
from onesense.runs.rounds import finished_rounds
from onesense.runs.spec import Spec
from onesense.runs.store import Row, open_if_run
from onesense.runs.views import judge_views
from onesense.stats.metrics import METRICS, outcomes
from onesense.stats.sequential import Round, RunningMean

logger = logging.getLogger(__name__)
_DEFAULT_SEEDS = "0-49"


class _Figure(NamedTuple):
    model: str
    strategy: str
    judge: str
    metric: str


class PreciseRate(Rate):
    model: str
    strategy: str
    judge: str
    metric: str


class Precision(TypedDict):
    """The intervals of `rates` are about the run's cases alone, and allow for stopping early."""

    width: float
    reached: bool
    answer: str
    rounds: int
    images: int
    rates: list[PreciseRate]


def run_until_width(
    folder: str | Path, width: float, request: Request | None = None, runtime: Runtime | None = None
) -> Precision:
    """As `run`, but stop once no rate's 95% interval for these cases is over `width` points wide.

    The request's seeds are the most to draw: by default the run's, or 0-49.
    """
    request, runtime = request or Request(), runtime or Runtime()
    if not 0 < width <= 100:
        raise OnesenseError(f"--until-width must be above 0 and at most 100, not {width:g}.")
    if request.judges is not None and not request.judges:
        raise OnesenseError("--until-width needs a judge.")
    if request.seeds is None and not open_if_run(Path(folder)):
        request = replace(request, seeds=_DEFAULT_SEEDS)
    run = prepare_run(Path(folder), request, runtime, in_rounds=True)
    rates: dict[_Figure, RunningMean] = defaultdict(
        lambda: RunningMean(lowest=0, aim=width / 200, errors=(0.025, 0.025))
    )
    seeds, rounds, images, widest = len(run.spec.seeds), 0, 0, 100.0
    for rows in finished_rounds(run, runtime, seeds):
        for figure, hits in _hits(run.spec, rows).items():
            rates[figure].add(hits)
        rounds, images = rounds + 1, images + len(rows)
        widest = max((100 * (rate.high - rate.low) for rate in rates.values()), default=100)
        logger.info("After %d images, the widest interval is %.1f points.", images, widest)
        if rates and widest <= width:
            break
    reached = bool(rates) and widest <= width
    return {
        "width": width,
        "reached": reached,
        "answer": (
            f"Stopped at {rounds} of {seeds} seeds, with each rate known to {width:g} points for"
            " these cases. The report's intervals speak of such cases in general, so they differ."
            if reached
            else f"The {seeds} seeds ran out with an interval still {widest:.1f} points wide."
            " To go on, give more --seeds."
        ),
        "rounds": rounds,
        "images": images,
        "rates": [_rate(figure, mean) for figure, mean in rates.items()],
    }


def precision_table(result: Precision) -> TextTable:
    rows = [
        [
            *map(Cell, (r["model"], r["strategy"], r["judge"], METRICS[r["metric"]])),
            Cell(f"{r['value']:.1f}"),
            Cell(f"{r['low']:.1f}–{r['high']:.1f}"),
        ]
        for r in result["rates"]
    ]
    return TextTable(["Model", "Strategy", "Judge", "Metric", "Rate", "Interval"], rows, 4)


def _hits(spec: Spec, rows: Sequence[Row]) -> dict[_Figure, Round]:
    hits: dict[_Figure, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for view in (view for view in judge_views(spec) if spec.judges[str(view.judge)].weights):
        for row in rows:
            if (shown := view.shown(row)) is not None:
                for metric, _, hit in outcomes(row.case, shown, row.meant):
                    figure = _Figure(row.model, row.prompt.strategy, str(view.judge), metric)
                    hits[figure][row.case.id].append(hit)
    return dict(hits)


def _rate(figure: _Figure, rate: RunningMean) -> PreciseRate:
    return {
        "model": figure.model,
        "strategy": figure.strategy,
        "judge": figure.judge,
        "metric": figure.metric,
        "value": round(100 * rate.mean, 4),
        "low": round(100 * rate.low, 4),
        "high": round(100 * rate.high, 4),
    }
