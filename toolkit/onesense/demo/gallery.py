"""Filtering a collection, and laying its images out with the strategies side by side."""

import threading
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from math import ceil

from onesense.core.nouns import Case
from onesense.demo.backend import Backend
from onesense.demo.collection import Collection, Entry, opener
from onesense.demo.comparison import STEERED, STRATEGIES
from onesense.demo.shots import Shot
from onesense.demo.visitors import VisitorError, told_as
from onesense.reports.rendering.presentation import what_was_meant

# Each image passes the screen first, which takes a moment on a CPU.
_ROWS_PER_PAGE = 3
_CASES_PER_PAGE = 12


@dataclass(frozen=True, kw_only=True)
class Filter:
    """An empty value lets everything through. A row is kept if any of its images has `verdict`."""

    word: str = ""
    type: str = ""
    model: str = ""
    verdict: str = ""
    judge: str | None = None

    def marks(self, entry: Entry) -> bool:
        return bool(self.verdict) and self.verdict in entry.finding(self.judge).labels

    def keeps(self, case: Case) -> bool:
        named = self.word.strip().casefold() in f"{case.text}\n{case.id}".casefold()
        return named and self.type in ("", case.type)


@dataclass
class Strip:
    """One case, model and seed, with each strategy's images."""

    first: Entry
    columns: dict[str, list[Shot]]


@dataclass
class Page:
    """A collection without images gives `cases`, and any other `strips`."""

    name: str
    number: int
    pages: int
    matches: int
    strips: list[Strip] = field(default_factory=list)
    cases: list[Case] = field(default_factory=list)


class Gallery:
    """The one collection that the operator has put on show."""

    def __init__(self, source: str, backend: Backend) -> None:
        self._open, self._backend = opener(source), backend
        self._collection: Collection | None = None
        self._lock = threading.Lock()
        self._withheld = lru_cache(maxsize=4096)(lambda entry: backend.withheld(entry.read()))

    @property
    def collection(self) -> Collection:
        with self._lock, told_as("The collection could not be read."):
            self._collection = self._collection or self._open()
            return self._collection

    def page(self, wanted: Filter, number: int) -> Iterator[Page]:
        """Yields the page as its images pass the screen. `number` is brought within range."""
        collection = self.collection
        cases = [case for case in collection.cases if wanted.keeps(case)]
        rows = _rows(collection, wanted, {case.id for case in cases})
        size = _ROWS_PER_PAGE if collection.entries else _CASES_PER_PAGE
        matches = len(rows if collection.entries else cases)
        pages = max(1, ceil(matches / size))
        page = Page(collection.name, min(max(number, 1), pages), pages, matches)
        part = slice((page.number - 1) * size, page.number * size)
        if not collection.entries:
            page.cases = cases[part]
        waiting = []
        for row in rows[part]:
            page.strips.append(Strip(row[0], {}))
            for entry in sorted(row, key=_strategy_order):
                shot = Shot(
                    entry.seed, "Screening", entry.prompt, matches_filter=wanted.marks(entry)
                )
                shot.notes += filter(None, [what_was_meant(entry.case, entry.meant)])
                page.strips[-1].columns.setdefault(entry.strategy, []).append(shot)
                waiting.append((entry, shot))
        for entry, shot in waiting:
            yield page
            self._fill(shot, entry, wanted.judge)
        yield page

    def _fill(self, shot: Shot, entry: Entry, judge: str | None) -> None:
        shot.doing, shot.finding = None, entry.finding(judge)
        shot.boxes = entry.boxes.get(judge or "", [])
        try:
            self._backend.screen()  # Its absence is not a fact about the image, to be remembered.
            with told_as("This image could not be read."):
                shot.problem = self._withheld(entry)
                shot.picture = None if shot.problem else entry.read()
        except VisitorError as error:
            shot.problem = str(error)


def _rows(collection: Collection, wanted: Filter, case_ids: set[str]) -> list[list[Entry]]:
    rows = defaultdict(list)
    for entry in collection.entries:
        if entry.case.id in case_ids and wanted.model in ("", entry.model):
            rows[entry.seed, entry.case.id, entry.model].append(entry)
    # Seeds go last, so that the first pages show many words and not one word many times.
    return [
        row for _, row in sorted(rows.items()) if not wanted.verdict or any(map(wanted.marks, row))
    ]


def _strategy_order(entry: Entry) -> int:
    return (*STRATEGIES, STEERED, entry.strategy).index(entry.strategy)
