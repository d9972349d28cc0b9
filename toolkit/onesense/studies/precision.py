"""A run that stops once its rates are precise enough."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypedDict, cast

from onesense.core.errors import OnesenseError
from onesense.core.runtime import Runtime
from onesense.reports.shapes import Rate, as_rate
from onesense.runs.request import Request, prepare_run
from onesense.runs.rounds import finished_rounds
from onesense.runs.spec import Spec
from onesense.runs.store import Row, open_if_run
from onesense.runs.views import judge_views
from onesense.stats.intervals import Estimate
from onesense.stats.sequential import Round, RunningMean

logger = logging.getLogger(__name__)
_DEFAULT_SEEDS = "0-49"
_NAMES = ("model", "strategy", "judge", "metric")
# A value for each of `_NAMES`.
_Figure = tuple[str, ...]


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
    """As `run`, with its arguments, but stop once every rate is precise enough.

    Args:
        width: In points, of the widest 95% interval for the run's cases.
        request: Its seeds are the most to draw: by default the run's, or 0-49.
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
        "rates": [_named(figure, rate) for figure, rate in rates.items()],
    }


def _hits(spec: Spec, rows: Sequence[Row]) -> dict[_Figure, Round]:
    hits: dict[_Figure, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for view in (view for view in judge_views(spec) if spec.judges[str(view.judge)].weights):
        for row in rows:
            for metric, _, hit in view.outcomes(row):
                figure = row.model, row.prompt.strategy, str(view.judge), metric
                hits[figure][row.case.id].append(hit)
    return dict(hits)


def _named(figure: _Figure, rate: RunningMean) -> PreciseRate:
    interval = as_rate(Estimate.of_shares(rate.mean, rate.low, rate.high))
    return cast(PreciseRate, {**dict(zip(_NAMES, figure, strict=True)), **interval})
