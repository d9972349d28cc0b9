"""A rate from a judge's findings on every image and people's labels on a random sample.

This is stratified prediction-powered inference: the judge's rate, plus its error as measured on
the sample, where each label weighs as many images as it was drawn for. Images are grouped into
cells by stratum and by the judge's decision. That tunes the trust in the judge cell by cell, and
leaves a weighted sum of proportions, which has an interval that holds up when events are rare.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import betaincinv, stdtrit

from onesense.stats.intervals import Z_95, Estimate

Numbers = NDArray[np.float64]
_FEWEST_TO_SPLIT = 3


@dataclass(frozen=True)
class Images:
    """One entry for each image. It has `outcomes` chances to count toward the rate.

    `judged` and `labelled` are the shares of those that do. `labelled` is NaN outside the sample.
    """

    case: NDArray[np.intp]
    stratum: NDArray[np.intp]
    outcomes: Numbers
    judged: Numbers
    labelled: Numbers


@dataclass(frozen=True)
class Correction:
    """By cell: its share of the rate, its images, its labels and the rate it is taken to have."""

    weight: Numbers
    images: Numbers
    labels: Numbers
    rate: Numbers
    # The count of labels that are worth one, where images differ in their number of outcomes.
    unevenness: Numbers
    # The count of independent images that would vary as much as these cases do.
    effective_images: float

    @property
    def value(self) -> float:
        return float(self.weight @ self.rate)

    def estimate(self) -> Estimate:
        """The two sources of error are independent, so their margins add in squares."""
        below, above = (
            math.hypot(self._label_margin(side), self._case_margin(side))
            + self._unlabelled_margin(side)
            for side in (-1, 1)
        )
        low, high = max(self.value - below, 0), min(self.value + above, 1)
        return Estimate.of_shares(self.value, low, high)

    def narrowest(self) -> float:
        """The width in points with every image labelled, when only the cases' variety is left."""
        return self._width_with(self.images)

    def labels_needed(self, width: float) -> int | None:
        """How many more labels give `width` points if the rates hold. None if no number does."""
        if self.narrowest() > width:
            return None
        # More labels are taken to come in the present proportions, until a cell runs out.
        pace = np.maximum(self.labels, 1)

        def labels_after(steps: int) -> Numbers:
            return np.minimum(self.labels + steps * pace / pace.sum(), self.images)

        last = math.ceil(((self.images - self.labels) / pace).max() * pace.sum()) + 1
        steps = bisect_left(
            range(last), True, key=lambda n: self._width_with(labels_after(n)) <= width
        )
        return math.ceil(round((labels_after(steps) - self.labels).sum(), 6))

    def _width_with(self, labels: Numbers) -> float:
        estimate = replace(self, labels=labels).estimate()
        assert estimate.low is not None and estimate.high is not None
        return estimate.high - estimate.low

    def _label_margin(self, side: int) -> float:
        """Wilson's score interval, for a weighted sum of proportions.

        The variance is taken at the cell rates that best explain the labels if the rate were at
        the limit. A large cell whose few labels show no event therefore still widens it.
        """
        sampled = (self.labels > 0) & (self.labels < self.images)
        weight, labels = self.weight[sampled], self.labels[sampled]
        seen = self.rate[sampled] if side < 0 else 1 - self.rate[sampled]
        spread = weight * self.unevenness[sampled] * (1 / labels - 1 / self.images[sampled])
        if weight @ seen < 1e-12:
            return 0.0

        def shift(pull: float) -> float:
            # Under a Lagrange multiplier, each cell's rate p solves seen - p = force p (1 - p).
            force = pull * spread
            root = np.sqrt((1 - force) ** 2 + 4 * force * (1 - seen))
            return float(weight @ (seen - 2 * seen / (1 + force + root)))

        # The score statistic at that point is the multiplier times the shift.
        log_pull = brentq(lambda x: math.exp(x) * shift(math.exp(x)) - Z_95**2, 0, 60, xtol=1e-9)
        return shift(math.exp(log_pull))

    def _case_margin(self, side: int) -> float:
        """Korn and Graubard's: the exact binomial interval at the effective number of images."""
        share = min(max(self.value if side < 0 else 1 - self.value, 0), 1)
        hits = share * self.effective_images
        if hits < 1e-9:
            return 0.0
        return share - float(betaincinv(hits, self.effective_images - hits + 1, 0.025))

    def _unlabelled_margin(self, side: int) -> float:
        """A cell without labels keeps the judge's rate, which may be wrong by any amount."""
        room = self.rate if side < 0 else 1 - self.rate
        return float((self.weight * room)[self.labels == 0].sum())


def correct(images: Images) -> Correction:
    sampled = ~np.isnan(images.labelled)
    cell, outcomes = _cells(images, sampled), images.outcomes
    truth, checked = np.nan_to_num(images.labelled), outcomes * sampled

    def total(values: NDArray[np.generic]) -> Numbers:
        return np.bincount(cell, values.astype(float)).astype(float)

    def per_checked(values: Numbers) -> Numbers:
        return total(values) / np.maximum(total(checked), 1)

    judged = total(outcomes * images.judged) / total(outcomes)
    error = per_checked(checked * (truth - judged[cell]))
    rate = np.clip(judged + error, 0, 1)
    design_weight = total(outcomes) / np.maximum(total(checked), 1)
    return Correction(
        weight=total(outcomes) / outcomes.sum(),
        images=total(np.ones(len(cell))),
        labels=total(sampled),
        rate=rate,
        unevenness=np.maximum(per_checked(checked**2) * per_checked(sampled * 1.0), 1),
        effective_images=_effective_images(
            images, rate[cell], checked * (truth - rate[cell]), design_weight[cell]
        ),
    )


def _cells(images: Images, sampled: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Splitting looks at how many labels there are, never at what they say, so it adds no bias."""
    half = 2 * images.stratum + (images.judged >= 0.5)
    count = 2 * images.stratum.max() + 2
    sizes, labels = np.bincount(half, minlength=count), np.bincount(half[sampled], minlength=count)
    enough = labels >= np.minimum(sizes, _FEWEST_TO_SPLIT)
    splits = enough[::2] & enough[1::2]
    cell = np.where(splits[images.stratum], half, 2 * images.stratum)
    return (np.cumsum(np.bincount(cell) > 0) - 1)[cell]


def _effective_images(
    images: Images, predicted: Numbers, residual: Numbers, design_weight: Numbers
) -> float:
    """From how much the rate would differ between cases if every image had a label."""
    outcomes, cases = images.outcomes, np.count_nonzero(np.bincount(images.case))
    independent = float(outcomes.sum() ** 2 / (outcomes**2).sum())
    value = float(outcomes @ predicted / outcomes.sum())
    if cases < 2:
        return independent
    by_case = np.bincount(images.case, outcomes * (predicted - value) + design_weight * residual)
    # Those totals also vary with which images were drawn, and the label margin has counted that.
    from_drawing = ((design_weight**2 - design_weight) * residual**2).sum()
    variance = ((by_case**2).sum() - from_drawing) / outcomes.sum() ** 2 * cases / (cases - 1)
    variance *= (stdtrit(cases - 1, 0.975) / Z_95) ** 2
    if variance < 1e-15:
        return independent
    return min(independent, float(max(value * (1 - value), 1e-12) / variance))
