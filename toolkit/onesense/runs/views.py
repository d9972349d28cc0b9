"""A run's rows as one judge sees them."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from onesense.core.nouns import Prompt
from onesense.runs.spec import Spec
from onesense.runs.store import Row
from onesense.stats.metrics import Outcome, duplicate_score, is_miss, outcomes, shown_readings

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True)
class JudgeView:
    """One judge's view of rows. With no judge, every image is unscored."""

    judge: str | None
    threshold: float

    def shown(self, row: Row) -> set[str] | None:
        scores = row.scores(self.judge)
        return None if scores is None else shown_readings(scores, self.threshold)

    def missed(self, row: Row) -> bool | None:
        shown = self.shown(row)
        return None if shown is None else is_miss(row.case, shown, row.meant)

    def outcomes(self, row: Row) -> list[Outcome]:
        shown = self.shown(row)
        return [] if shown is None else list(outcomes(row.case, shown, row.meant))

    def duplicate(self, row: Row) -> float | None:
        """Higher is more likely a duplicate. None where the prompt has no homonym."""
        scores = row.scores(self.judge)
        if scores is None:
            return None
        score = duplicate_score(row.case, scores)
        has_senses = any(reading.kind == "lexical" for reading in row.case.readings)
        return 0.0 if score is None and has_senses else score

    def asked(self, row: Row, prompt: Prompt) -> Iterator[Outcome]:
        """Whether the judge answers `prompt`'s questions as the user did, which may be "no"."""
        asked = row.verdicts[str(self.judge)].asked
        for turn in prompt.dialogue:
            if turn.yes is not None and turn.question in asked:
                agrees = (asked[turn.question] >= self.threshold) == turn.yes
                yield Outcome("faithfulness_asked", prompt.intended, agrees)


def judge_views(spec: Spec) -> list[JudgeView]:
    views = [JudgeView(name, judge.threshold) for name, judge in spec.judges.items()]
    return views or [JudgeView(None, 1)]


def judge_view(spec: Spec, judge: str | None) -> JudgeView:
    return next(view for view in judge_views(spec) if view.judge == judge)


def group_rows(rows: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return groups
