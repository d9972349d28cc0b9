"""Which of a run's pictures a report shows, and in what order."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple, TypeVar

from onesense.core.nouns import Case
from onesense.labels.tasks import item_of
from onesense.reports.rendering.presentation import case_name
from onesense.runs.store import Row
from onesense.runs.views import JudgeView, group_rows
from onesense.stats.metrics import is_miss, outcomes, word_of

# Worst first.
VERDICTS = ("duplicate", "not what was meant", "no sense", "fine", "not scored")
WORST = 24
PICTURES = 300
Part = TypeVar("Part")


class Entry(NamedTuple):
    """`badness` orders the pictures that have the same verdict."""

    row: Row
    verdict: str
    badness: float

    @property
    def rank(self) -> tuple[int, float]:
        return VERDICTS.index(self.verdict), -self.badness


def subjects(case: Case) -> list[str]:
    """The homonyms of an English prompt, or else its name in tables."""
    words = (word_of(case, reading) for reading in case.readings if reading.kind == "lexical")
    return list(dict.fromkeys(() if case.translation else words)) or [case_name(case)]


def ranked(rows: Sequence[Row], view: JudgeView) -> list[Entry]:
    """Each picture once. Duplicates lead, by how sure the judge is, and other misses follow."""
    known: dict[tuple[str, frozenset[str], tuple[str, ...]], str] = {}
    entries = []
    for row in (row for row in rows if row.path):
        if (shown := view.shown(row)) is None:
            entries.append(Entry(row, "not scored", 0))
            continue
        if (key := (row.case.id, frozenset(shown), row.meant)) not in known:
            known[key] = _verdict(row, shown)
        entries.append(Entry(row, known[key], _badness(row, view, known[key])))
    entries.sort(key=lambda entry: entry.rank)
    same = group_rows(entries, lambda e: (item_of(e.row), e.row.prompt.strategy))
    return [entry for entry, *_ in same.values()]


def worst(entries: Sequence[Entry]) -> list[Entry]:
    """The head of a ranking, as far as it has one verdict: all duplicates, if there are any."""
    return [entry for entry in entries[:WORST] if entry.verdict == entries[0].verdict]


def by_case(entries: Sequence[Entry]) -> list[list[int]]:
    """The positions of each case's pictures. Cases with most duplicates lead, then most misses."""
    cases = group_rows(range(len(entries)), lambda index: entries[index].row.case.id)

    def faults(pictures: list[int]) -> list[float]:
        verdicts = [entries[index].verdict for index in pictures]
        return [-sum(map(verdicts.count, VERDICTS[:end])) / len(verdicts) for end in (1, 3)]

    return sorted(cases.values(), key=faults)


def selection(entries: Sequence[Entry]) -> list[Entry]:
    """As many as a page can hold, still in order: the worst pictures, then the worst words'.

    In each turn, a word gives a picture of every strategy, with another verdict than before.
    """
    turns = []
    for pictures in by_case(entries):
        piles: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        for index in pictures:
            piles[entries[index].row.prompt.strategy][entries[index].verdict].append(index)
        turns.append(zip_longest(*(_in_turn(verdicts.values()) for verdicts in piles.values())))
    chosen = set(range(len(worst(entries))))
    for turn in _in_turn(turns):
        more = set(turn) - {None} - chosen
        if len(chosen) + len(more) > PICTURES:
            break
        chosen |= more
    return [entries[index] for index in sorted(chosen)]


def _in_turn(piles: Iterable[Iterable[Part]]) -> Iterator[Part]:
    return (part for turn in zip_longest(*piles) for part in turn if part is not None)


def _verdict(row: Row, shown: set[str]) -> str:
    hits = {outcome.metric for outcome in outcomes(row.case, shown, ()) if outcome.hit}
    if "hdr" in hits:
        return "duplicate"
    if "pffr" in hits:
        return "no sense"
    return "not what was meant" if is_miss(row.case, shown, row.meant) else "fine"


def _badness(row: Row, view: JudgeView, verdict: str) -> float:
    scores = row.scores(view.judge) or {}
    if verdict in ("duplicate", "fine"):
        return view.duplicate(row) or 0
    wanted = row.meant if verdict == "not what was meant" else scores
    return -max((scores.get(reading, 0) for reading in wanted), default=0)
