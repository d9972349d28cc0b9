"""The gate's sequential test: numbers in, round by round, and a decision out."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Generic, Literal, TypeVar

from onesense.stats.sequential import Round, RunningMean

Outcome = Literal["passed", "failed", "undecided"]
Figure = TypeVar("Figure", bound=Hashable)

# A wrong pass needs one error on the figure that fell. A wrong failure may come from any figure,
# or from lost images, so those share their 5%.
_PASS_ERROR = 0.05
_FALL_ERROR = 0.04
_LOSS_ERROR = 0.01
_LOSS_AIM = 0.05


class SequentialGate(Generic[Figure]):
    """Watches each figure's change and its share of lost images. The limits are in points."""

    def __init__(self, figures: Iterable[Figure], fail_above: float, max_lost: float) -> None:
        self._allowed, self._max_lost = fail_above / 100, max_lost / 100
        figures = list(figures)
        self._lows, self._highs = (
            {figure: RunningMean(lowest=-1, aim=self._allowed, error=error) for figure in figures}
            for error in (_PASS_ERROR, _FALL_ERROR / len(figures))
        )
        self._lost = {
            figure: RunningMean(lowest=0, aim=_LOSS_AIM, error=_LOSS_ERROR / len(figures))
            for figure in figures
        }
        self._seen: dict[tuple[Figure, str], bool] = {}

    def add(self, changes: Mapping[Figure, Round], lost: Mapping[Figure, Round]) -> None:
        """One round: the differences within pairs, and 1 or 0 for each image lost or not."""
        for figure, values in changes.items():
            self._lows[figure].add(values)
            self._highs[figure].add(values)
        for figure, values in lost.items():
            self._lost[figure].add(values)
            for case, images in values.items():
                self._seen[figure, case] = self._seen.get((figure, case)) or not all(images)

    def interval(self, figure: Figure) -> tuple[float, float]:
        """In points."""
        return 100 * self._lows[figure].low, 100 * self._highs[figure].high

    @property
    def fallen(self) -> list[Figure]:
        return [figure for figure, change in self._highs.items() if change.high < -self._allowed]

    @property
    def has_lost_too_much(self) -> bool:
        """So far. It rules out a pass, but more rounds may mend it."""
        is_over = any(lost.mean > self._max_lost for lost in self._lost.values())
        return is_over or not all(self._seen.values())

    @property
    def outcome(self) -> Outcome:
        if self.fallen or any(lost.low > self._max_lost for lost in self._lost.values()):
            return "failed"
        holds = all(change.low > -self._allowed for change in self._lows.values())
        return "passed" if holds and not self.has_lost_too_much else "undecided"
