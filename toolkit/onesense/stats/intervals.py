"""Intervals for words in general. Seeds of one case are not independent, so cases are the sample.

Resampling cases gives intervals that are far too narrow below about fifty of them. These take the
same variance between cases in closed form, and allow for how few cases it comes from.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

Z_95 = 1.959964
# A few cases often miss the rare ones that hold most of a rate. So seeds of a case are taken to be
# at least this correlated, and less so as cases become many enough to show it.
_LEAST_CORRELATION = 0.15
_UNSEEN_CASES = 2
# Two cases that agree may both be extremes.
_LEAST_CORRELATION_OF_TWO = 0.35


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
    """The pooled rate of cases that each have some hits out of a total, with a 95% interval.

    It is Korn and Graubard's: the exact binomial interval, for the number of independent images
    that would vary as much as these cases do. The interval of a single case is about that case.
    """
    from scipy.special import betaincinv  # SciPy is slow to import.

    value = math.fsum(hits) / math.fsum(totals)
    images = _effective_images(hits, totals) if len(hits) > 1 else totals[0]
    yes, no = value * images, (1 - value) * images
    low = betaincinv(yes, no + 1, 0.025) if yes else 0.0
    high = betaincinv(yes + 1, no, 0.975) if no else 1.0
    return Estimate.of_shares(value, low, high)


def paired_difference(by_case: Sequence[Sequence[float]], confidence: float = 0.95) -> Estimate:
    """The mean of the differences within pairs, which are listed by case and lie from -1 to 1.

    The interval is Student's over cases, and never narrower than Bonett and Price's for
    independent pairs. That one has width when all pairs agree, and is all that a single case gets.
    """
    sums, sizes = [math.fsum(case) for case in by_case], [len(case) for case in by_case]
    value = math.fsum(sums) / sum(sizes)
    # As if one more pair had got better, and one more worse.
    pairs = sum(sizes) + 2
    centre = math.fsum(sums) / pairs
    squares = math.fsum(difference**2 for case in by_case for difference in case) + 2
    reach = _student(pairs - 1, confidence) * math.sqrt((squares / pairs - centre**2) / pairs)
    low, high = centre - reach, centre + reach
    if len(by_case) > 1:
        reach = _margin_between_cases(sums, sizes, confidence)
        low, high = min(low, value - reach), max(high, value + reach)
        # Changes are often all in a rare case, so leave room for one more that changes wholly.
        # That never takes an end across zero, so it costs no power.
        if low < 0:
            low = min(low, value - (1 + value) / (len(by_case) + 1))
        if high > 0:
            high = max(high, value + (1 - value) / (len(by_case) + 1))
    return Estimate.of_shares(value, max(low, -1.0), min(high, 1.0))


def _effective_images(hits: Sequence[float], totals: Sequence[float]) -> float:
    images, squares = math.fsum(totals), math.fsum(total**2 for total in totals)
    correlation = min(_LEAST_CORRELATION, _UNSEEN_CASES / len(hits))
    if len(hits) == 2:
        correlation = _LEAST_CORRELATION_OF_TWO
    most = images / (1 + (squares / images - 1) * correlation)
    least = images**2 / squares  # With all seeds of each case alike.
    value = math.fsum(hits) / images
    variance = (_margin_between_cases(hits, totals, 0.95) / Z_95) ** 2
    return min(max(value * (1 - value) / variance, least), most) if variance else most


def _margin_between_cases(
    sums: Sequence[float], sizes: Sequence[float], confidence: float
) -> float:
    """A case pulls the mean toward itself, a large one most, so its residual is scaled back up."""
    total = math.fsum(sizes)
    mean = math.fsum(sums) / total
    squares = math.fsum(
        (part - mean * size) ** 2 / (1 - size / total)
        for part, size in zip(sums, sizes, strict=True)
    )
    # Cases of unequal size count as fewer.
    cases = total**2 / math.fsum(size**2 for size in sizes)
    return _student(max(cases - 1, 1), confidence) * math.sqrt(squares) / total


def _student(freedom: float, confidence: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(freedom, (1 + confidence) / 2))
