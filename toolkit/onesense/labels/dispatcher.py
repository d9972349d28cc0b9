"""Handing tasks to annotators and taking their answers. Every rule of the protocol is kept here."""

import random
import secrets
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from sqlite3 import Row

from onesense.labels import gold, people
from onesense.labels.database import Database, transaction
from onesense.labels.study import Study
from onesense.labels.tasks import Task

DAY = 86_400
# A task left open this long is offered to others too, so a closed tab holds nothing up.
RESERVED_SECONDS = 600
_REVISING = "revising"
_NEXT_STAGE = {"age": "training", "training": "exam", "exam": "labelling"}
_ANSWERS_SINCE = """SELECT count(*) FROM answers WHERE person = ? AND answered_at >= ?
    AND purpose IN ('labelling', 'honeypot', 'too_fast')"""
_NEXT_TASK = """SELECT id FROM tasks WHERE due > 0 AND position IS NOT NULL AND readable
    AND NOT EXISTS (SELECT 1 FROM answers WHERE task = id AND person = ? AND purpose != 'too_fast')
    AND due > (SELECT count(*) FROM assignments
        WHERE task = id AND purpose = 'labelling' AND issued_at > ?)
    ORDER BY position LIMIT 1"""


@dataclass(frozen=True)
class Screen:
    """All that an annotator may know. A honeypot looks like any other labelling task.

    `kind` is age, training, feedback, exam or labelling, or why there is no task: blocked,
    not_ready, limit or finished. The organiser's are gold, all_gold and settle.
    `exam` is the number right and the number asked, just after the exam.
    `unsaved` marks the reply to an answer whose task was no longer open.
    """

    kind: str
    task: Task | None = None
    token: str = ""
    done: int = 0
    total: int = 0
    given: str = ""
    right: str = ""
    cause: str = ""
    until: float | None = None
    exam: tuple[int, int] | None = None
    can_undo: bool = False
    unsaved: bool = False
    answers: Mapping[str, int] | None = None


class Dispatcher:
    def __init__(
        self,
        study: Study,
        clock: Callable[[], float] = time.time,
        chance: random.Random | None = None,
    ) -> None:
        self.study, self._clock, self._chance = study, clock, chance or random.SystemRandom()
        # So that an answer that is merely sent twice raises no alarm.
        self._last_sent: dict[str, tuple[str, set[str]]] = {}

    def screen(self, name: str) -> Screen:
        """What to show now. Asking again gives the same task, and does not restart its clock."""
        with transaction(self.study.folder) as db:
            return self._screen(db, name)

    def confirm_age(self, name: str) -> Screen:
        with transaction(self.study.folder) as db:
            db.execute(
                "UPDATE people SET stage = 'training', age_confirmed_at = ?"
                " WHERE name = ? AND stage = 'age'",
                (self._clock(), name),
            )
            return self._screen(db, name)

    def answer(self, name: str, token: str, ticked: Sequence[str]) -> Screen:
        """A token that is used up or is someone else's changes nothing."""
        now = self._clock()  # Before waiting for the lock, which is not the annotator's time.
        with transaction(self.study.folder) as db:
            query = "SELECT * FROM assignments WHERE person = ? AND token = ?"
            if held := db.row(query, name, token):
                task = self.study.task(held["task"])
                label, right = task.label(ticked), gold.gold_label(db, task.id)
                correct = None if right is None else label == right
                people.unassign(db, name)
                if held["purpose"] == _REVISING:
                    self._revise(db, name, task.id, label, correct)
                else:
                    self._enter(db, held, label, correct, now)
                self._last_sent[name] = token, set(ticked)
                if held["purpose"] == "training":
                    return Screen("feedback", task, given=label, right=right or "")
            unsaved = self._last_sent.get(name) != (token, set(ticked))
            return replace(self._screen(db, name), unsaved=unsaved)

    def undo(self, name: str) -> Screen:
        """Offer the last answer to be changed. It stands until another is given."""
        with transaction(self.study.folder) as db:
            if self._screen(db, name).can_undo and (last := _last_answer(db, name)):
                self._assign(db, name, last["task"], _REVISING)
            return self._screen(db, name)

    def withdraw(self, task: Task) -> None:
        """Take a task whose image cannot be read out of use, until the next start."""
        with transaction(self.study.folder) as db:
            db.execute("UPDATE tasks SET readable = 0 WHERE id = ?", (task.id,))
            db.execute("DELETE FROM assignments WHERE task = ?", (task.id,))

    def _enter(self, db: Database, held: Row, label: str, correct: bool | None, now: float) -> None:
        name, purpose, seconds = held["person"], held["purpose"], now - held["issued_at"]
        if purpose == "honeypot" and not correct:
            people.block(db, name, "honeypot")
        elif purpose in ("labelling", "honeypot") and seconds < db.protocol.min_seconds:
            people.block(db, name, "speed", now + db.protocol.block_days * DAY)
            purpose = "too_fast"
        # Ignored only if an import has brought this person's answer in the meantime.
        db.execute(
            "INSERT OR IGNORE INTO answers (person, task, purpose, label, correct, answered_at,"
            " seconds) VALUES (?, ?, ?, ?, ?, ?, ?)",
            (name, held["task"], purpose, label, correct, now, seconds),
        )
        if purpose in ("labelling", "honeypot"):
            self.study.settle(db, self.study.task(held["task"]))

    def _revise(self, db: Database, name: str, task: str, label: str, correct: bool | None) -> None:
        if (last := _last_answer(db, name)) and last["task"] == task:
            query = "UPDATE answers SET label = ?, correct = ? WHERE number = ?"
            db.execute(query, (label, correct, last["number"]))
            if last["purpose"] == "honeypot" and correct is False:
                people.block(db, name, "honeypot")
            self.study.settle_all(db)

    def _screen(self, db: Database, name: str) -> Screen:
        protocol, person = db.protocol, people.person_named(db, name)
        if people.is_blocked(person, self._clock()):
            cause = person["block"]
            exam = _exam_result(db, name) if cause == "exam" else None
            return Screen("blocked", cause=cause, until=person["blocked_until"], exam=exam)
        stage = person["stage"]
        if stage == "age":
            if protocol.minimum_age:
                return Screen("age", total=protocol.minimum_age)
            return self._promote(db, name, stage)
        if len(gold.usable(db)) < protocol.gold_needed:
            return Screen("not_ready")
        if stage == "labelling":
            screen = self._labelling(db, name)
            if _last_answer(db, name) is None:
                return replace(screen, exam=_exam_result(db, name))
            return replace(screen, can_undo=not screen.given)
        return self._test(db, name, stage)

    def _promote(self, db: Database, name: str, stage: str) -> Screen:
        db.execute("UPDATE people SET stage = ? WHERE name = ?", (_NEXT_STAGE[stage], name))
        people.unassign(db, name)
        if stage == "exam":  # From now on their answers to the gold tasks count.
            self.study.settle_all(db)
        return self._screen(db, name)

    def _test(self, db: Database, name: str, stage: str) -> Screen:
        if (passed := gold.passed(db, name, stage)) is None:
            marks, pool = gold.marks(db, name, stage), gold.pool(db, stage)
            left = [task for task in pool if task not in marks]
            # In a random order, so that the answers cannot be passed on as a list.
            held = _held(db, name) or self._assign(db, name, self._chance.choice(left), stage)
            task = self.study.task(held["task"])
            return Screen(stage, task, held["token"], done=len(marks), total=len(pool))
        if passed:
            return self._promote(db, name, stage)
        people.block(db, name, stage)
        return self._screen(db, name)

    def _labelling(self, db: Database, name: str) -> Screen:
        midnight, held = self._clock() // DAY * DAY, _held(db, name)
        done = db.value(_ANSWERS_SINCE, name, midnight)
        screen = Screen("labelling", done=done, total=db.protocol.daily_limit)
        if held and held["purpose"] == _REVISING and (last := _last_answer(db, name)):
            screen = replace(screen, given=last["label"])
        elif screen.done >= screen.total:
            people.unassign(db, name)
            return replace(screen, kind="limit", until=midnight + DAY)
        elif not held:
            if (wanted := db.value(_NEXT_TASK, name, self._clock() - RESERVED_SECONDS)) is None:
                return replace(screen, kind="finished")
            if self._chance.random() < db.protocol.honeypot_share:
                held = self._assign(db, name, self._honeypot(db, name), "honeypot")
            else:
                held = self._assign(db, name, wanted, "labelling")
        return replace(screen, task=self.study.task(held["task"]), token=held["token"])

    def _honeypot(self, db: Database, name: str) -> str:
        """One that this person has not seen, or else the one seen longest ago."""
        seen = db.mapping("SELECT task, max(number) FROM answers WHERE person = ? GROUP BY 1", name)
        return min(gold.pool(db, "honeypot"), key=lambda t: (seen.get(t, 0), self._chance.random()))

    def _assign(self, db: Database, name: str, task: str, purpose: str) -> Row:
        query = "REPLACE INTO assignments VALUES (?, ?, ?, ?, ?) RETURNING *"
        (held,) = db.execute(query, (name, secrets.token_hex(16), task, purpose, self._clock()))
        return held


def _held(db: Database, name: str) -> Row | None:
    return db.row("SELECT * FROM assignments WHERE person = ?", name)


def _last_answer(db: Database, name: str) -> Row | None:
    """Honeypots are among them, or the button would give them away."""
    return db.row(
        "SELECT answers.* FROM answers JOIN tasks ON id = task WHERE person = ? AND readable"
        " AND purpose IN ('labelling', 'honeypot') AND answered_at IS NOT NULL"
        " ORDER BY answered_at DESC, number DESC LIMIT 1",
        name,
    )


def _exam_result(db: Database, name: str) -> tuple[int, int] | None:
    marks = gold.marks(db, name, "exam")
    return (sum(marks.values()), len(marks)) if marks else None
