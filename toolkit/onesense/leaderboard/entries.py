"""The board's tables, and the rows that fill them, whether published or submitted."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from onesense.leaderboard.results import Example
from onesense.reports.shapes import Shift
from onesense.stats.intervals import Estimate
from onesense.stats.metrics import METRICS

METRIC_NAMES = METRICS | {
    "faithfulness_structural": "Structure",
    "faithfulness_identity": "Identity",
    "entropy": "Entropy",
    "bleu4": "BLEU-4",
    "rouge1": "ROUGE-1",
    "exact": "Exact",
    "constant_bleu4": "Constant BLEU-4",
}
_FAITHFULNESS = ("faithfulness", "faithfulness_structural", "faithfulness_identity")
_TEXT_SCORES = ("bleu4", "rouge1", "exact", "constant_bleu4")


@dataclass(frozen=True)
class Table:
    """A group ranks by the first of `metrics` that all its rows have. `plot` is x, then y."""

    id: str
    title: str
    metrics: tuple[str, ...]
    part: str
    plot: tuple[str, str] | None = None
    scale: int = 100

    def is_percentage(self, metric: str) -> bool:
        return self.scale == 100 and metric != "entropy"

    def figure(self, metric: str, value: float) -> str:
        return f"{value:.1f}" if self.is_percentage(metric) else f"{value:.2f}"


TABLES = (
    Table("homonyms", "Homonyms", ("single_sense", "hdr", "pffr"), "word", plot=("pffr", "hdr")),
    Table("today", "Today's models", ("single_sense", "hdr", "pffr", "entropy"), "word"),
    Table("tab", "TAB faithfulness", _FAITHFULNESS, "type"),
    Table("russian", "Russian", ("faithfulness", "wsr", "hdr"), "word", plot=("wsr", "hdr")),
    Table("questions", "Clarifying questions", _TEXT_SCORES, "type", scale=1),
)


@dataclass(frozen=True)
class Credit:
    title: str
    url: str
    intervals: str = "estimated, not published"


@dataclass(frozen=True)
class Conditions:
    """How a row was measured. Rows rank together only when these are equal.

    A `key` stands for all of them, with what the words leave out.
    Only published rows have a `credit`.
    """

    strategy: str
    judge: str
    about: tuple[str, ...]
    key: str = ""
    credit: Credit | None = None


@dataclass(frozen=True, kw_only=True)
class BoardRow:
    """A model's rows with the same `experiment` differ in their strategy alone."""

    table: str
    model: str
    conditions: Conditions
    scores: Mapping[str, Estimate]
    settings: str = ""
    remark: str = ""
    unranked_because: tuple[str, ...] = ()
    facts: Mapping[str, str] = field(default_factory=dict)
    breakdown: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    examples: tuple[Example, ...] = ()
    experiment: str | None = None
    cases: int = 0
    change_from_raw: Mapping[str, Shift] = field(default_factory=dict)
    change_is_corrected: bool = False
    peoples_entropy: float | None = None
    # Set once it is on a board, within its group.
    rank: int | None = None

    @property
    def intervals(self) -> str | None:
        """Where they come from. The papers print none."""
        if all(score.low is None for score in self.scores.values()):
            return None
        return self.conditions.credit.intervals if self.conditions.credit else "measured"

    @property
    def source(self) -> str:
        return "published" if self.conditions.credit else "submitted"


def sampling_summary(resolution: tuple[int, int] | None, settings: Mapping[str, object]) -> str:
    parts = ["{}×{}".format(*resolution) if resolution else "size unknown"]
    if (steps := settings.get("steps")) is not None:
        parts.append(f"{steps} step{'s' * (steps != 1)}")
    if (guidance := settings.get("guidance")) is not None:
        parts.append(f"guidance {str(guidance).removesuffix('.0')}")
    if settings.get("negative_prompt"):
        parts.append("negative prompt")
    return " · ".join(parts)
