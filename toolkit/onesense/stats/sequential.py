"""Intervals for a mean over fixed cases, valid however often one looks at them.

This is the empirical Bernstein confidence sequence (Howard et al. 2021) with predictable bets
(Waudby-Smith and Ramdas 2024). It moves a whole round at a time, in which every case gives values.
Each case is measured against its own earlier mean, so differences between cases cost little.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

# By case. Values of one case may depend on each other; those of different cases may not.
Round = Mapping[str, Sequence[float]]

# Each bet is best for one distance from the truth, as a multiple of the aim, and has a share of
# the error. The far ones let a large change show early.
_BETS = {1: 0.8, 4: 0.15, 16: 0.05}
_LEAST_AIM = 0.01
# How many values the guesses before any data are worth.
_PRIOR_VALUES = 8
_PRIOR_VARIANCE = 0.25


@dataclass
class _Bet:
    distance: float
    cost: float
    total: float = 0.0
    weight: float = 0.0


class RunningMean:
    """The mean of values from `lowest` to 1, narrowing soonest to `aim` on either side.

    The chance that an end is ever on the wrong side of the true mean is at most `error`.
    """

    def __init__(self, *, lowest: float, aim: float, error: float) -> None:
        self._lowest = lowest
        self._bets = [
            _Bet(times * max(aim, _LEAST_AIM), -math.log(share * error))
            for times, share in _BETS.items()
        ]
        self._sums: dict[str, float] = defaultdict(float)
        self._counts: dict[str, int] = defaultdict(int)
        self._squares = 0.0
        self.count = 0

    def add(self, values: Round) -> None:
        if not (count := sum(map(len, values.values()))):
            return
        guesses = self._guesses(values)
        squares = sum((sum(v) - len(v) * guesses[case]) ** 2 for case, v in values.items())
        # No case's sum can be further than this from its guess.
        reach = max(
            len(values[case]) * max(1 - guess, guess - self._lowest)
            for case, guess in guesses.items()
        )
        variance = (self._squares + _PRIOR_VALUES * _PRIOR_VARIANCE) / (self.count + _PRIOR_VALUES)
        total = sum(map(sum, values.values()))
        for bet in self._bets:
            stake = bet.distance / (variance + reach * bet.distance)
            bet.total += stake * total
            bet.weight += stake * count
            bet.cost -= (math.log1p(-stake * reach) + stake * reach) * squares / reach**2
        for case, found in values.items():
            self._sums[case] += sum(found)
            self._counts[case] += len(found)
        self._squares += squares
        self.count += count

    @property
    def mean(self) -> float:
        return sum(self._sums.values()) / max(self.count, 1)

    @property
    def low(self) -> float:
        ends = ((bet.total - bet.cost) / bet.weight for bet in self._bets if bet.weight)
        return min(max([self._lowest, *ends]), self.mean)

    @property
    def high(self) -> float:
        ends = ((bet.total + bet.cost) / bet.weight for bet in self._bets if bet.weight)
        return max(min([1.0, *ends]), self.mean)

    def _guesses(self, values: Round) -> dict[str, float]:
        overall = self.mean if self.count else (self._lowest + 1) / 2
        return {
            case: (self._sums[case] + _PRIOR_VALUES * overall)
            / (self._counts[case] + _PRIOR_VALUES)
            for case in values
        }
