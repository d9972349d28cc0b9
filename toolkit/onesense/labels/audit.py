"""A random sample of a run's images for people to label, drawn with known probabilities."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from onesense.core.errors import OnesenseError, unknown
from onesense.core.files import digest, read_versioned, write_atomically
from onesense.labels.tasks import Item, item_of, senses
from onesense.labels.verdicts import HUMAN
from onesense.runs.store import Row, Run
from onesense.runs.views import group_rows
from onesense.stats.metrics import duplicate_score

FORMAT = 1
DEFAULT_SIZE = 200
FEWEST_PER_STRATUM = 2
_FILE = "audit.json"


class Design(NamedTuple):
    """Where to cut, and each part's sampling rate against the others.

    Cuts are ranks, not scores, because a judge's scale cannot be trusted before it is audited.
    """

    quantiles: tuple[float, ...]
    rates: tuple[float, ...]


# A rare event gathers in the top few scores, and labels are worth most where it is least certain.
RARE = Design((0.5, 0.75, 0.9, 0.97), (1, 2, 3, 4, 5))
COMMON = Design((0.2, 0.4, 0.6, 0.8), (1, 1, 1, 1, 1))


@dataclass(frozen=True, kw_only=True)
class Stratum:
    """Images with like scores in a random order, of which the first `drawn` are the sample.

    `scores` are the lowest and the highest, or None for images that the judge could not score.
    """

    model: str
    strategy: str
    scores: tuple[float, float] | None
    rate: float
    drawn: int = 0
    probability: float = 0.0
    items: tuple[Item, ...]

    @property
    def sample(self) -> tuple[Item, ...]:
        return self.items[: self.drawn]


@dataclass(frozen=True, kw_only=True)
class Audit:
    format: int = FORMAT
    judge: str
    seed: int
    size: int = 0
    strata: tuple[Stratum, ...] = ()

    def in_labelling_order(self) -> list[Item]:
        """Strata take turns, so that labelling which stops early has covered them all."""
        turns = [(i / s.drawn, item) for s in self.strata for i, item in enumerate(s.sample)]
        return [item for _, item in sorted(turns)]


def load_audit(folder: Path) -> Audit | None:
    path = folder / _FILE
    return read_versioned(path, Audit, FORMAT) if path.is_file() else None


def draw_audit(run: Run, size: int | None, judge: str | None, seed: int | None) -> Audit:
    """Start the run's audit or enlarge it, to `size` images for each model and strategy."""
    audit = _stored_or_new(run, judge, seed)
    size = (audit.size or DEFAULT_SIZE) if size is None else size
    if size < max(audit.size, 1):
        cause = f"the audit has {audit.size} and only grows" if audit.size else "it is too small"
        raise OnesenseError(f"Cannot draw --size {size}: {cause}.")
    strata = [*audit.strata, *_new_strata(run, audit)]
    for group in dict.fromkeys((s.model, s.strategy) for s in strata):
        places = [i for i, s in enumerate(strata) if (s.model, s.strategy) == group]
        for place, stratum in zip(places, _filled([strata[i] for i in places], size), strict=True):
            strata[place] = stratum
    audit = replace(audit, size=size, strata=tuple(strata))
    write_atomically(run.folder / _FILE, TypeAdapter(Audit).dump_json(audit))
    return audit


def _stored_or_new(run: Run, judge: str | None, seed: int | None) -> Audit:
    if stored := load_audit(run.folder):
        if judge not in (None, stored.judge) or seed not in (None, stored.seed):
            raise OnesenseError(
                f"This run's audit was drawn with the judge {stored.judge!r} and the seed"
                f" {stored.seed}. Leave --judge and --seed out to enlarge it."
            )
        return stored
    judges = [label for label in run.spec.judges if label != HUMAN]
    if not judges:
        raise OnesenseError(f"An audit needs a judge's scores. Run `onesense judge {run.folder}`.")
    if judge is not None and judge not in judges:
        raise unknown("judge", judge, judges)
    return Audit(judge=judge or judges[0], seed=seed or 0)


def _new_strata(run: Run, audit: Audit) -> Iterator[Stratum]:
    """Strata of the images that have none, so that a run may grow without spoiling its audit."""
    known = {item for stratum in audit.strata for item in stratum.items}
    # Strategies that made the same request share an image. It is sampled once, for the first.
    new: dict[Item, Row] = {}
    for row in run.rows():
        if (item := item_of(row)) and item not in known:
            new.setdefault(item, row)
    if not new and not known:
        raise OnesenseError(f"{run.folder} has no images to audit yet.")
    if unseen := sum(audit.judge not in row.verdicts for row in new.values()):
        raise OnesenseError(
            f"{audit.judge!r} has not seen {unseen:,} images. Run `onesense judge {run.folder}`."
        )

    def stratum(rows: Sequence[Row], scores: tuple[float, float] | None, rate: float) -> Stratum:
        items = sorted(filter(None, map(item_of, rows)), key=lambda item: digest(audit.seed, item))
        model, strategy = rows[0].model, rows[0].prompt.strategy
        return Stratum(model=model, strategy=strategy, scores=scores, rate=rate, items=tuple(items))

    def kind(row: Row) -> tuple[str, str, bool, bool]:
        unscored = row.scores(audit.judge) is None
        return row.model, row.prompt.strategy, len(senses(row.case)) > 1, unscored

    for (_, _, can_duplicate, unscored), rows in group_rows(new.values(), kind).items():
        design = RARE if can_duplicate else COMMON
        if unscored:
            yield stratum(rows, None, fmean(design.rates))
            continue
        scores = np.array([_score(row, audit.judge) for row in rows])
        for members, rate in stratify(scores, design):
            span = float(scores[members].min()), float(scores[members].max())
            yield stratum([rows[member] for member in members], span, rate)


def _score(row: Row, judge: str) -> float:
    """How like a duplicate the image is or, where it cannot be one, how faithful."""
    scores = row.scores(judge) or {}
    if (duplicate := duplicate_score(row.case, scores)) is not None:
        return duplicate
    return fmean([scores.get(reading, 0.0) for reading in row.meant] or [0.0])


def _filled(strata: Sequence[Stratum], size: int) -> list[Stratum]:
    sizes, rates = [len(s.items) for s in strata], [s.rate for s in strata]
    counts = allocate(sizes, rates, [s.drawn for s in strata], size)
    if sum(counts) > size and not any(s.drawn for s in strata):
        raise OnesenseError(
            f"--size {size} cannot cover every range of scores. Give at least {sum(counts)}."
        )
    return [
        replace(stratum, drawn=count, probability=count / len(stratum.items))
        for stratum, count in zip(strata, counts, strict=True)
    ]


def stratify(scores: NDArray[np.float64], design: Design) -> list[tuple[NDArray[np.intp], float]]:
    """The indexes and the rate of each stratum, lowest scores first. Equal scores stay together."""
    cuts = np.quantile(scores, design.quantiles, method="lower")
    parts = np.searchsorted(cuts, scores, side="left")
    return [(np.flatnonzero(parts == part), design.rates[part]) for part in np.unique(parts)]


def allocate(
    sizes: Sequence[int], rates: Sequence[float], drawn: Sequence[int], total: int
) -> list[int]:
    """How many to have drawn from each stratum for `total` in all. None already drawn is lost."""
    counts = [max(n, min(size, FEWEST_PER_STRATUM)) for size, n in zip(sizes, drawn, strict=True)]

    def claim(stratum: int) -> tuple[float, int]:
        return (counts[stratum] + 0.5) / (sizes[stratum] * rates[stratum]), stratum

    waiting = sorted(claim(s) for s in range(len(sizes)) if counts[s] < sizes[s])
    for _ in range(min(total, sum(sizes)) - sum(counts)):
        _, stratum = heapq.heappop(waiting)
        counts[stratum] += 1
        if counts[stratum] < sizes[stratum]:
            heapq.heappush(waiting, claim(stratum))
    return counts
