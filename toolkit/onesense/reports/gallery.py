"""Which of a run's pictures a report shows, and in what order."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from onesense.core.nouns import Case
from onesense.runs.store import Row
from onesense.runs.views import JudgeView
from onesense.stats.metrics import is_miss, outcomes, word_of

# Worst first.
VERDICTS = ("duplicate", "not what was meant", "no sense", "fine", "not scored")
WORST = 24
PICTURES = 300


class Entry(NamedTuple):
    """`badness` orders the pictures that have the same verdict."""

    row: Row
    verdict: str
    badness: float

    @property
    def rank(self) -> tuple[int, float]:
        return VERDICTS.index(self.verdict), -self.badness


def subjects(case: Case) -> list[str]:
    """Its homonyms, or else its text."""
    words = (word_of(case, reading) for reading in case.readings if reading.kind == "lexical")
    return list(dict.fromkeys(words)) or [case.text]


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
    distinct: dict[tuple[str, str, str], Entry] = {}
    for entry in entries:
        row = entry.row
        assert row.image
        distinct.setdefault((row.image.id, row.case.id, row.prompt.strategy), entry)
    return list(distinct.values())


def worst(entries: Sequence[Entry]) -> list[Entry]:
    """The head of a ranking, as far as it has one verdict: all duplicates, if there are any."""
    return [entry for entry in entries[:WORST] if entry.verdict == entries[0].verdict]


def selection(entries: Sequence[Entry]) -> list[Entry]:
    """As many as a page can hold, still in order: the worst, then some for each filter to find.

    Each word gives a picture in turn, of another strategy or verdict than it gave before.
    """
    chosen = dict.fromkeys(range(len(worst(entries))))
    piles: dict[str, dict[tuple[str, str], list[int]]] = defaultdict(lambda: defaultdict(list))
    for index, (row, verdict, _) in enumerate(entries):
        piles[row.case.id][row.prompt.strategy, verdict].append(index)
    for index in _in_turn([_in_turn(kinds.values()) for kinds in piles.values()]):
        if len(chosen) == PICTURES:
            break
        chosen[index] = None
    return [entries[index] for index in sorted(chosen)]


def _in_turn(piles: Iterable[Iterable[int]]) -> Iterator[int]:
    return (index for turn in zip_longest(*piles) for index in turn if index is not None)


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
