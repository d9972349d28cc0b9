"""What people are asked about a run's images."""

from collections.abc import Iterable
from dataclasses import dataclass

from onesense.core.errors import OnesenseError, unknown
from onesense.core.files import digest
from onesense.core.nouns import Case, ImageRecord, Reading
from onesense.labels.aggregation import NOT_AGGREGATED, PENDING, SEPARATOR, join_senses
from onesense.runs.store import Row

NONE, YES, NO = "none", "yes", "no"
# An image's id and its case's id: what one verdict is about.
Item = tuple[str, str]


@dataclass(frozen=True, slots=True)
class Task:
    """Which senses an image shows or, with a `reading`, that reading's yes/no question."""

    image: ImageRecord
    case: Case
    reading: Reading | None

    @property
    def id(self) -> str:
        """An image that came out anew is a new task, which earlier answers are not about."""
        return self.id_of(self.image.checksum) if self.image.first_checksum else self.id_of()

    def id_of(self, *redrawing: str | None) -> str:
        """Without the checksum of a redrawing, the id that it had as first drawn."""
        # The letter keeps a spreadsheet from reading an id such as 12e345 as a number.
        return "t" + digest(*self.item, self.reading and self.reading.id, *redrawing)

    @property
    def item(self) -> Item:
        return self.image.id, self.case.id

    @property
    def path(self) -> str:
        return str(self.image.path)

    @property
    def question(self) -> str:
        if self.reading:
            return self.reading.question
        return f"Which meanings of “{self.case.text}” does the image show?"

    @property
    def options(self) -> dict[str, str]:
        """What each part of a label stands for."""
        if self.reading:
            return {YES: "Yes", NO: "No"}
        described = {sense.id: sense.description for sense in senses(self.case)}
        return described | {NONE: "None of these"}

    def label(self, ticked: Iterable[str]) -> str:
        """The label for a choice of options in any order and letter case."""
        spellings = {option.casefold(): option for option in self.options}
        chosen = set()
        for option in ticked:
            if option not in self.options and option.casefold() not in spellings:
                raise unknown("answer", option, self.options)
            chosen.add(option if option in self.options else spellings[option.casefold()])
        if not chosen:
            raise OnesenseError("Choose an answer first.")
        if len(chosen) > 1 and (self.reading or NONE in chosen):
            raise OnesenseError(f"The answer {join_senses(chosen)!r} contradicts itself.")
        return join_senses(chosen)

    def scores(self, label: str) -> dict[str, float]:
        if self.reading:
            return {self.reading.id: float(label == YES)}
        return {sense.id: float(sense.id in label.split(SEPARATOR)) for sense in senses(self.case)}


def senses(case: Case) -> list[Reading]:
    return [reading for reading in case.readings if reading.kind == "lexical"]


def item_of(row: Row) -> Item | None:
    return (row.image.id, row.case.id) if row.image and row.path else None


def tasks_of(rows: Iterable[Row]) -> dict[str, Task]:
    """Just what the metrics need: every sense, and the other readings where they were meant."""
    tasks = {}
    for row in rows:
        if not (row.image and row.path):
            continue
        asked: list[Reading | None] = [None] if _checked_senses(row.case) else []
        asked += [r for r in row.case.readings if r.kind != "lexical" and r.id in row.meant]
        for reading in asked:
            task = Task(row.image, row.case, reading)
            tasks[task.id] = task
    return tasks


def _checked_senses(case: Case) -> list[Reading]:
    for sense in senses(case):
        if SEPARATOR in sense.id or sense.id in (NONE, PENDING, NOT_AGGREGATED):
            raise OnesenseError(
                f"{case.id!r} has a sense with the id {sense.id!r}, which labels cannot tell from"
                " another answer. Rename it in the sense inventory and start a new run."
            )
    return senses(case)
