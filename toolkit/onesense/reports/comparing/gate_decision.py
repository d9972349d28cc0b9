"""The gate's sequential test: numbers in, round by round, and a decision out."""

from collections.abc import Iterable, Mapping

from onesense.reports.comparing.comparison_shapes import GATED_METRICS, GatedMetric, Outcome
from onesense.stats.sequential import Round, RunningMean

# A strategy, a judge and a metric.
Figure = tuple[str, str, GatedMetric]

# A wrong pass needs one error on the figure that fell. A wrong failure may come from any figure,
# or from lost images, so those share their 5%.
_PASS_ERROR = 0.05
_FALL_ERROR = 0.04
_LOSS_ERROR = 0.01
_LOSS_AIM = 0.05


class SequentialGate:
    """Watches each figure's change, and the share of lost images. The limits are in points."""

    def __init__(self, figures: Iterable[Figure], fail_above: float, max_lost: float) -> None:
        self._allowed, self._max_lost = fail_above / 100, max_lost / 100
        figures = list(figures)
        errors = _PASS_ERROR, _FALL_ERROR / len(figures)
        # How much better B is.
        self._gains = {f: RunningMean(lowest=-1, aim=self._allowed, errors=errors) for f in figures}
        parts = {figure[:2] for figure in figures}
        self._lost = {
            part: RunningMean(lowest=0, aim=_LOSS_AIM, errors=(_LOSS_ERROR / len(parts), 1))
            for part in parts
        }
        self._seen: dict[tuple[tuple[str, str], str], bool] = {}

    def add(self, changes: Mapping[Figure, Round], lost: Mapping[tuple[str, str], Round]) -> None:
        """One round: the differences within pairs, and 1 or 0 for each image lost or not."""
        for figure in changes.keys() & self._gains.keys():
            sign = GATED_METRICS[figure[2]]
            gains = {case: [sign * v for v in values] for case, values in changes[figure].items()}
            self._gains[figure].add(gains)
        for part in lost.keys() & self._lost.keys():
            self._lost[part].add(lost[part])
            for case, images in lost[part].items():
                self._seen[part, case] = self._seen.get((part, case)) or not all(images)

    def interval(self, figure: Figure) -> tuple[float, float]:
        """Of the change, in points."""
        low, high = 100 * self._gains[figure].low, 100 * self._gains[figure].high
        return (low, high) if GATED_METRICS[figure[2]] > 0 else (-high, -low)

    def times_needed(self, figure: Figure, points: float) -> float:
        return self._gains[figure].times_needed(points / 100)

    @property
    def most(self) -> float:
        """By how many points B may still be worse."""
        return -100 * min(change.low for change in self._gains.values())

    @property
    def outcome(self) -> Outcome:
        has_fallen = any(change.high < -self._allowed for change in self._gains.values())
        if has_fallen or any(lost.low > self._max_lost for lost in self._lost.values()):
            return "failed"
        # Too many lost so far rules out a pass, but more rounds may mend it.
        is_whole = all(lost.mean <= self._max_lost for lost in self._lost.values())
        holds = all(change.low > -self._allowed for change in self._gains.values())
        return "passed" if holds and is_whole and all(self._seen.values()) else "undecided"
