"""Intervals for a mean over fixed cases, valid however often one looks at them.

This is a confidence sequence by predictable bets (Waudby-Smith and Ramdas 2024): the empirical
Bernstein one, paying each value's exact cost log(1 + x) - x instead of its bound. It moves a whole
round at a time, in which every case gives values.
Each case is measured against its own earlier mean, so differences between cases cost little.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

# By case. Values of one case may depend on each other; those of different cases may not.
Round = Mapping[str, Sequence[float]]

# Each bet is best for one distance from the truth, as a multiple of the aim, and has a share of
# the error. The far ones let a large change show early.
_DISTANCES, _SHARES = np.array([1, 4, 16]), np.array([0.9, 0.07, 0.03])
_LEAST_AIM = 0.01
_TYPICAL_COST = 3.5  # -log(error)
# How many values the guesses before any data are worth.
_PRIOR_VALUES = 8
_PRIOR_VARIANCE = 0.25


class RunningMean:
    """The mean of values from `lowest` to 1, narrowing soonest to `aim` on either side.

    The chance that the low end is ever above the true mean is at most `errors[0]`, and likewise
    for the high end.
    """

    def __init__(self, *, lowest: float, aim: float, errors: tuple[float, float]) -> None:
        self._lowest, self._distances = lowest, _DISTANCES * max(aim, _LEAST_AIM)
        self._costs = -np.log(np.outer(errors, _SHARES))  # By end, then by bet.
        self._totals, self._weights = np.zeros(len(_SHARES)), np.zeros(len(_SHARES))
        self._sums: dict[str, float] = defaultdict(float)
        self._counts: dict[str, int] = defaultdict(int)
        self._squares = 0.0
        self.count = 0

    def add(self, values: Round) -> None:
        if not (count := sum(map(len, values.values()))):
            return
        guesses = np.array(self._guesses(values))
        sums, sizes = (np.array(list(map(of, values.values()))) for of in (sum, len))
        misses = sums - sizes * guesses
        # No case's sum can be further than this from its guess.
        reach = np.max(sizes * np.maximum(1 - guesses, guesses - self._lowest))
        variance = (self._squares + _PRIOR_VALUES * _PRIOR_VARIANCE) / (self.count + _PRIOR_VALUES)
        stakes = self._distances / (variance + reach * self._distances)
        self._totals += stakes * sums.sum()
        self._weights += stakes * count
        won = np.multiply.outer(np.outer([1, -1], stakes), misses)
        self._costs += (won - np.log1p(won)).sum(axis=-1)
        for case, found in values.items():
            self._sums[case] += sum(found)
            self._counts[case] += len(found)
        self._squares += float(misses @ misses)
        self.count += count

    @property
    def mean(self) -> float:
        return sum(self._sums.values()) / max(self.count, 1)

    @property
    def low(self) -> float:
        ends = (self._totals - self._costs[0]) / self._weights if self.count else []
        return float(min(max([self._lowest, *ends]), self.mean))

    @property
    def high(self) -> float:
        ends = (self._totals + self._costs[1]) / self._weights if self.count else []
        return float(max(min([1.0, *ends]), self.mean))

    def times_needed(self, gap: float) -> float:
        """Roughly how many times as many values bring an end within `gap` of the mean."""
        count = max(self.count, 1)
        return _TYPICAL_COST * 2 * (self._squares / count + gap) / gap**2 / count

    def _guesses(self, values: Round) -> list[float]:
        overall = self.mean if self.count else (self._lowest + 1) / 2
        return [
            (self._sums[case] + _PRIOR_VALUES * overall) / (self._counts[case] + _PRIOR_VALUES)
            for case in values
        ]
