"""95% intervals. Seeds of one case are not independent, so whole cases are resampled."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

_RESAMPLES = 2000
_DRAWS_AT_ONCE = 2_000_000
Z_95 = 1.959964


@dataclass(frozen=True)
class Estimate:
    """A percentage, or a difference in percentage points, with its 95% interval.

    Published figures and text scores come without one.
    """

    value: float
    low: float | None = None
    high: float | None = None

    @classmethod
    def of_shares(cls, value: float, low: float, high: float) -> "Estimate":
        shares = (value, min(low, value), max(high, value))
        return cls(*(round(100 * float(share), 4) for share in shares))


def rate(hits: Sequence[float], totals: Sequence[float]) -> Estimate:
    """The pooled rate of cases that each have some hits out of a total.

    Resampling gives no width to one case, or to cases that all agree, so the interval is never
    narrower than Wilson's for independent images.
    """
    total = sum(totals)
    value = sum(hits) / total
    low, high = _wilson(value, total)
    if len(hits) > 1:
        resampled_low, resampled_high = _resample(hits, totals)
        low, high = min(low, resampled_low), max(high, resampled_high)
    return Estimate.of_shares(value, max(low, 0.0), min(high, 1.0))


def paired_difference(by_case: Sequence[Sequence[float]]) -> Estimate:
    """The mean of the differences within pairs, which are listed by case."""
    clusters = by_case if len(by_case) > 1 else [[difference] for difference in by_case[0]]
    sums, sizes = [sum(cluster) for cluster in clusters], [len(cluster) for cluster in clusters]
    low, high = _resample(sums, sizes) if len(clusters) > 1 else (-1.0, 1.0)
    return Estimate.of_shares(sum(sums) / sum(sizes), low, high)


def _wilson(share: float, count: float) -> tuple[float, float]:
    weight = Z_95**2 / count
    centre = (share + weight / 2) / (1 + weight)
    reach = math.sqrt(weight * share * (1 - share) + weight**2 / 4) / (1 + weight)
    return centre - reach, centre + reach


def _resample(sums: Sequence[float], sizes: Sequence[float]) -> tuple[float, float]:
    # Sorted and seeded, so that a report depends on neither the order of cases nor the day.
    numerators, denominators = np.array(sorted(zip(sums, sizes, strict=True)), dtype=float).T
    chance, cases = np.random.default_rng(0), len(numerators)
    step = max(1, _DRAWS_AT_ONCE // cases)
    means = []
    for done in range(0, _RESAMPLES, step):
        drawn = chance.integers(cases, size=(min(step, _RESAMPLES - done), cases))
        means.append(numerators[drawn].sum(axis=1) / denominators[drawn].sum(axis=1))
    low, high = np.quantile(np.concatenate(means), [0.025, 0.975])
    return float(low), float(high)
