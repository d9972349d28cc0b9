"""The shape of a comparison, which is also that of its JSON. Changes are in percentage points."""

from typing import Literal, TypedDict

from onesense.reports.shapes import ByMetric, PairedChange

# The first gate.json had no number. Its keys are all still there.
COMPARISON_FORMAT = 2
Outcome = Literal["passed", "failed", "undecided"]
GatedMetric = Literal["single_sense", "faithfulness", "hdr"]
# With the sign of a change for the better.
GATED_METRICS: dict[GatedMetric, int] = {"single_sense": 1, "faithfulness": 1, "hdr": -1}


class GatedChange(PairedChange):
    model: str
    strategy: str
    judge: str
    metric: GatedMetric


class CaseChange(TypedDict):
    case: str
    strategy: str
    metric: GatedMetric
    before: float
    after: float


class SenseChange(TypedDict):
    """A word's usual sense in A and in B, each with its percentage of that side's images."""

    case: str
    word: str
    model: str
    strategy: str
    judge: str
    before: str
    before_share: float
    after: str
    after_share: float


class ComparedPart(ByMetric[PairedChange]):
    """One model, strategy and judge. `not_scored` counts A's images without a verdict, and B's."""

    baseline: str
    model: str
    control: bool
    strategy: str
    judge: str
    not_scored: list[int]
    worse: list[CaseChange]
    better: list[CaseChange]
    regressions: list[GatedMetric]


class Loss(TypedDict):
    """What became of the images asked of B. `absent` ones are in A and not in B's plan.

    `share` is the percentage lost, and `cause` the commonest error. `cases` have a verdict in A
    and none in B.
    """

    model: str
    strategy: str
    judge: str
    asked: int
    failed: int
    pending: int
    unscored: int
    absent: int
    share: float
    cause: str | None
    cases: list[str]


class Comparison(TypedDict):
    """What `compare` and `gate` find. Only an `outcome` of "passed" shows that B is not worse.

    It is None where no `fail_above` is given and nothing is lost. `regressed` is true for "failed",
    and `failures` gives each cause. `conclusive` is false for "undecided", and `images_needed` is
    then roughly how many images in all would decide it, if any number is likely to.

    `changes` are the gated figures, which share a 5% chance of a wrong decision; `confidence` is
    that of each interval. `rounds` is None unless a gate stopped after that many, and its
    intervals are then about the baseline's cases alone.
    """

    format: int
    outcome: Outcome | None
    regressed: bool
    conclusive: bool
    answer: str
    failures: list[str]
    notices: list[str]
    baseline: str
    model: str
    fail_above: float | None
    max_lost: float
    confidence: float
    rounds: int | None
    images: int
    baseline_images: int
    images_needed: int | None
    changes: list[GatedChange]
    worse: list[CaseChange]
    sense_changes: list[SenseChange]
    results: list[ComparedPart]
    losses: list[Loss]
