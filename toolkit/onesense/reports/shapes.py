"""The shape of a report, which is also that of its JSON. Rates are percentages."""

from dataclasses import asdict
from typing import Generic, NotRequired, TypedDict, TypeVar, cast

from onesense.runs.status import Problem
from onesense.stats.intervals import Estimate

Figure = TypeVar("Figure")


class Rate(TypedDict):
    """With its 95% interval."""

    value: float
    low: float
    high: float


# By its suffix in a table's header, each part of a rate.
RATE_COLUMNS = {"": "value", "_low": "low", "_high": "high"}


def as_rate(estimate: Estimate) -> Rate:
    return cast(Rate, asdict(estimate))


class ObservedRate(Rate):
    """`bounds` counts the images that annotators disagree on all one way, then the other."""

    bounds: NotRequired[list[float]]


class Shift(Rate):
    """A difference in points, and the two rates."""

    before: float
    after: float


class PairedChange(Shift):
    """Over `pairs` pairs of images."""

    pairs: int


class CorrectedRate(Rate):
    uncorrected: float | None
    narrowest: float
    more_labels: int | None


class ByMetric(TypedDict, Generic[Figure]):
    """None where a metric does not apply."""

    hdr: Figure | None
    pffr: Figure | None
    wsr: Figure | None
    single_sense: Figure | None
    faithfulness: Figure | None
    faithfulness_structural: Figure | None
    faithfulness_identity: Figure | None
    faithfulness_asked: Figure | None
    answered: Figure | None
    proper_name: Figure | None


class Names(TypedDict):
    model: str
    control: bool
    strategy: str
    judge: str | None


class Summary(ByMetric[ObservedRate]):
    """`rated_images` is the number of images that each rate rests on.

    `missed` is the share of scored images without exactly one sense, or without what was meant.
    """

    images: int
    unscored: int
    failed: int
    pending: int
    truncated: int
    negative_prompt_ignored: int
    revised: int
    disputed: int
    rated_images: dict[str, int]
    missed: float | None


class Result(Names, Summary):
    type: NotRequired[str]
    case: NotRequired[str]
    # What tables and filters call the case.
    name: NotRequired[str]


class Difference(Names, ByMetric[PairedChange]):
    baseline: str
    corrected: bool


class Redraws(Names):
    """HDR as drawn, and with up to `tries` tries for an image that the judge passes.

    `draws` is the mean for each image delivered. With none `labelled`, both rates are the judge's.
    """

    tries: int
    images: int
    draws: float
    before: Rate
    after: Rate
    labelled: int


class Corrected(Names, ByMetric[CorrectedRate]):
    images: int
    outside: int
    drawn: int
    labelled: int
    not_aggregated: int
    waiting: int
    width: float


class WordSenses(Names):
    """`shares` has the share of `images` that show each sense, so it need not add up to 100.

    `entropy` runs from 0, always the same sense, to 1, each sense equally often. Where the
    prompts `meant` something in particular, a low entropy is no bias.
    """

    word: str
    meant: bool
    images: int
    shares: dict[str, float]
    entropy: float | None


class Diversity(Names):
    """The mean entropy of `words` words."""

    words: int
    entropy: float


class JudgeError(TypedDict):
    """How a judge did on labelled real images."""

    found: Rate
    false_alarms: Rate
    images: int
    duplicates: int
    data: str


class JudgeFacts(TypedDict):
    """`measured` is None for a judge whose error has not been measured."""

    measured: JudgeError | None
    correct_with: str | None


class Flagged(TypedDict):
    cases: int
    left_out: int
    by_flag: dict[str, int]


class StoppedEarly(TypedDict):
    """Seeds for each case."""

    drawn: int
    planned: int


class Report(TypedDict):
    """`answer`, and each model's `advice` on strategies, rest on the verdicts of `judge`.

    `pooled` joins the models of a run that has several, without the control.
    """

    format: int
    answer: list[str]
    advice: dict[str, str]
    judge: str | None
    benchmark: str
    benchmark_version: str
    cases: int
    flagged: Flagged
    results: list[Result]
    pooled: list[Result]
    differences: list[Difference]
    corrected: list[Corrected]
    redraws: list[Redraws]
    by_type: list[Result]
    by_case: list[Result]
    senses: list[WordSenses]
    diversity: list[Diversity]
    judges: dict[str, JudgeFacts]
    nothing_to_measure: list[str]
    cannot_duplicate: list[str]
    stopped_early: StoppedEarly | None
    ignores_seeds: list[str]
    warnings: list[Problem]
    problems: list[Problem]
