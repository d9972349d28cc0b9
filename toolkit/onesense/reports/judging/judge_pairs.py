"""Two judges' scores of the same things, side by side."""

import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from onesense.core.errors import OnesenseError, unknown
from onesense.core.nouns import DUPLICATE, Case
from onesense.core.tables import read_table
from onesense.labels.tasks import Item, item_of
from onesense.labels.verdicts import HUMAN
from onesense.labels.weighting import label_weights, sampling_audit
from onesense.runs.store import Row, Run
from onesense.stats.metrics import duplicate_score, ranked_senses

Level = Literal["duplicate", "reading"]
FACTORS = {
    "top-1": lambda first, second: first,
    "top-2": lambda first, second: second,
    "top-1+top-2": lambda first, second: first + second,
    "top-2-top-1": lambda first, second: second - first,
}


class Scored(NamedTuple):
    case: str
    model: str
    score: float
    reference: float
    # One of the two gives only its judge's decision.
    cut_short: bool = False
    # How many images it stands for.
    weight: float = 1


def default_level(run: Run) -> Level:
    has_senses = any(r.kind == "lexical" for case in run.spec.cases for r in case.readings)
    return "duplicate" if has_senses else "reading"


def paired_scores(
    run: Run, judge: str, reference: str, level: Level, factor: str = "top-2"
) -> list[Scored]:
    """Each image, or each reading of each image, that both judges have scored.

    Where an audit chose what people saw, only its sample counts, with its weights.
    """
    for name in (judge, reference):
        if name not in run.spec.judges:
            raise unknown("judge in this run", name, run.spec.judges)
    rows, paired = list(run.rows()), []
    audit = sampling_audit(run, rows) if HUMAN in (judge, reference) else None
    labelled = {item for row in rows if row.scores(HUMAN) and (item := item_of(row))}
    weights = label_weights(audit, labelled) if audit else None
    for item, row in _distinct_images(rows).items():
        if not (weight := 1 if weights is None else weights.get(item)):
            continue
        ours = _units(row.case, row.scores(judge), level, factor)
        theirs = _units(row.case, row.scores(reference), level, "top-2")
        cut = any(v.cut_short for name, v in row.verdicts.items() if name in (judge, reference))
        units = ours.keys() & theirs.keys()
        paired += [
            Scored(row.case.id, row.model, ours[u], theirs[u], cut, weight) for u in sorted(units)
        ]
    if not paired:
        where = " in the audit's sample" * bool(audit)
        raise OnesenseError(f"No {level} score is shared by {judge!r} and {reference!r}{where}.")
    return paired


def rated_scores(run: Run, judge: str, ratings: Path, column: str) -> list[Scored]:
    """The judge's score of the meant reading beside a table's rating of the same file."""
    if judge not in run.spec.judges:
        raise unknown("judge in this run", judge, run.spec.judges)
    rated = {}
    for entry in read_table(ratings, ["file", column]):
        try:
            rating = float(entry.required(column).replace(",", "."))
        except ValueError:
            rating = math.nan
        if not math.isfinite(rating):
            raise entry.error(f"the rating {entry[column]!r} is not a number")
        rated[entry.required("file")] = rating
    paired = []
    for row in _distinct_images(run.rows()).values():
        file = row.image.origin.file if row.image and row.image.origin else row.path
        if file in rated and (scores := row.scores(judge)):
            if row.verdicts[judge].cut_short:
                raise OnesenseError(
                    f"{judge!r} has scores that were cut short, so none are ranked."
                )
            score = scores.get(row.prompt.intended or "", max(scores.values()))
            paired.append(Scored(row.case.id, row.model, score, rated[file]))
    if not paired:
        raise OnesenseError(f"{ratings} names no file that {judge!r} has scored.")
    return paired


def _distinct_images(rows: Iterable[Row]) -> dict[Item, Row]:
    return {item: row for row in rows if (item := item_of(row))}


def _units(
    case: Case, scores: Mapping[str, float] | None, level: Level, factor: str
) -> Mapping[str, float]:
    if scores is None:
        return {}
    if level == "reading":
        return {reading.id: scores[reading.id] for reading in case.readings if reading.id in scores}
    if factor != "top-2" and len(ranked := ranked_senses(case, scores)) > 1:
        return {DUPLICATE: FACTORS[factor](*ranked[:2])}
    score = duplicate_score(case, scores)
    return {} if score is None else {DUPLICATE: score}
