"""The shape of a comparison, which is also that of its JSON. Changes are in percentage points."""

from typing import Literal, TypedDict

from onesense.reports.shapes import ByMetric, Change

GatedMetric = Literal["single_sense", "faithfulness"]
GATED_METRICS: tuple[GatedMetric, ...] = ("single_sense", "faithfulness")


class CaseChange(TypedDict):
    case: str
    metric: GatedMetric
    before: float
    after: float


class Compared(ByMetric[Change]):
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
    """`regressed` is the gate's answer, and `failures` gives each cause in words.

    `conclusive` is false for a pass that cannot rule out a fall of more than `fail_above`.
    `confidence` is that of each interval, in percent; the gated ones hold together at 95.
    """

    fail_above: float | None
    max_lost: float
    regressed: bool
    conclusive: bool
    answer: str
    failures: list[str]
    notices: list[str]
    confidence: float
    results: list[Compared]
    losses: list[Loss]
