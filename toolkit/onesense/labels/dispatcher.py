"""Handing tasks to annotators and taking their answers. Every rule of the protocol is kept here."""

import random
import secrets
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from sqlite3 import Connection, Row

from onesense.labels import gold, people
from onesense.labels.database import load_protocol, transaction
from onesense.labels.protocol import Protocol
from onesense.labels.study import Study
from onesense.labels.tasks import Task

DAY = 86_400
# A task left open this long is offered to others too, so a closed tab holds nothing up.
RESERVED_SECONDS = 600
_REVISING = "revising"
_NEXT_STAGE = {"age": "training", "training": "exam", "exam": "labelling"}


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
            held = db.execute(
                "SELECT * FROM assignments WHERE person = ? AND token = ?", (name, token)
            ).fetchone()
            if held:
                task = self.study.task(held["task"])
                label, right = task.label(ticked), gold.gold_label(db, task.id)
                record = self._revise if held["purpose"] == _REVISING else self._record
                record(db, held, label, right, now)
                self._last_sent[name] = token, set(ticked)
                if held["purpose"] == "training":
                    return Screen("feedback", task, given=label, right=right or "")
            unsaved = self._last_sent.get(name) != (token, set(ticked))
            return replace(self._screen(db, name), unsaved=unsaved)

    def undo(self, name: str) -> Screen:
        """Offer the last answer to be changed. It stands until another is given."""
        with transaction(self.study.folder) as db:
            screen = self._screen(db, name)
            if screen.can_undo and (last := _last_answer(db, name)):
                db.execute("DELETE FROM assignments WHERE person = ?", (name,))
                self._issue(db, name, last["task"], _REVISING, screen)
            return self._screen(db, name)

    def withdraw(self, task: Task) -> None:
        """Take a task whose image cannot be read out of use, until the next start."""
        with transaction(self.study.folder) as db:
            db.execute("UPDATE tasks SET readable = 0 WHERE id = ?", (task.id,))
            db.execute("DELETE FROM assignments WHERE task = ?", (task.id,))

    def _record(self, db: Connection, held: Row, label: str, right: str | None, now: float) -> None:
        name, purpose, protocol = held["person"], held["purpose"], load_protocol(db)
        seconds, correct = now - held["issued_at"], None if right is None else label == right
        if purpose == "honeypot" and not correct:
            people.block(db, name, "honeypot")
        elif purpose in ("labelling", "honeypot") and seconds < protocol.min_seconds:
            people.block(db, name, "speed", now + protocol.block_days * DAY)
            purpose = "too_fast"
        db.execute("DELETE FROM assignments WHERE person = ?", (name,))
        # Ignored only if an import has brought this person's answer in the meantime.
        db.execute(
            "INSERT OR IGNORE INTO answers (person, task, purpose, label, correct, answered_at,"
            " seconds) VALUES (?, ?, ?, ?, ?, ?, ?)",
            (name, held["task"], purpose, label, correct, now, seconds),
        )
        if purpose in ("labelling", "honeypot"):
            self.study.settle(db, self.study.task(held["task"]))

    def _revise(self, db: Connection, held: Row, label: str, right: str | None, now: float) -> None:
        name, last = held["person"], _last_answer(db, held["person"])
        db.execute("DELETE FROM assignments WHERE person = ?", (name,))
        if last and last["task"] == held["task"]:
            correct = None if right is None else label == right
            query = "UPDATE answers SET label = ?, correct = ? WHERE number = ?"
            db.execute(query, (label, correct, last["number"]))
            if last["purpose"] == "honeypot" and correct is False:
                people.block(db, name, "honeypot")
            self.study.settle_all(db)

    def _screen(self, db: Connection, name: str) -> Screen:
        protocol, person = load_protocol(db), people.person_named(db, name)
        if people.is_blocked(person, self._clock()):
            return Screen(
                "blocked",
                cause=person["block"],
                until=person["blocked_until"],
                exam=_exam_result(db, name) if person["block"] == "exam" else None,
            )
        stage = person["stage"]
        if stage == "age":
            if protocol.minimum_age:
                return Screen("age", total=protocol.minimum_age)
            return self._promote(db, name, stage)
        if gold.count_gold(db, protocol) < protocol.gold_needed:
            return Screen("not_ready")
        if stage == "labelling":
            screen, last = self._labelling(db, name, protocol), _last_answer(db, name)
            if last is None:
                return replace(screen, exam=_exam_result(db, name))
            return replace(screen, can_undo=not screen.given)
        return self._test(db, name, stage, protocol)

    def _promote(self, db: Connection, name: str, stage: str) -> Screen:
        db.execute("UPDATE people SET stage = ? WHERE name = ?", (_NEXT_STAGE[stage], name))
        db.execute("DELETE FROM assignments WHERE person = ?", (name,))
        if stage == "exam":  # From now on their answers to the gold tasks count.
            self.study.settle_all(db)
        return self._screen(db, name)

    def _test(self, db: Connection, name: str, stage: str, protocol: Protocol) -> Screen:
        if (passed := gold.passed(db, name, stage)) is None:
            marks, pool = gold.marks(db, name, stage), gold.gold_pools(db, protocol)[stage]
            left = [task for task in pool if task not in marks]
            screen = Screen(stage, done=len(marks), total=len(pool))
            # In a random order, so that the answers cannot be passed on as a list.
            return self._held(db, name, screen) or self._issue(
                db, name, self._chance.choice(left), stage, screen
            )
        if passed:
            return self._promote(db, name, stage)
        people.block(db, name, stage)
        return self._screen(db, name)

    def _labelling(self, db: Connection, name: str, protocol: Protocol) -> Screen:
        now = self._clock()
        (today,) = db.execute(
            "SELECT count(*) FROM answers WHERE person = ? AND answered_at >= ?"
            " AND purpose IN ('labelling', 'honeypot', 'too_fast')",
            (name, now // DAY * DAY),
        ).fetchone()
        screen = Screen("labelling", done=today, total=protocol.daily_limit)
        revising = "SELECT 1 FROM assignments WHERE person = ? AND purpose = ?"
        if db.execute(revising, (name, _REVISING)).fetchone() and (last := _last_answer(db, name)):
            screen = replace(screen, given=last["label"])
        elif today >= protocol.daily_limit:
            db.execute("DELETE FROM assignments WHERE person = ?", (name,))
            return replace(screen, kind="limit", until=(now // DAY + 1) * DAY)
        if held := self._held(db, name, screen):
            return held
        wanted = db.execute(
            "SELECT id FROM tasks WHERE due > 0 AND position IS NOT NULL AND readable"
            " AND NOT EXISTS (SELECT 1 FROM answers WHERE task = id AND person = ?"
            "  AND purpose != 'too_fast')"
            " AND due > (SELECT count(*) FROM assignments WHERE task = id"
            "  AND purpose = 'labelling' AND issued_at > ?)"
            " ORDER BY position LIMIT 1",
            (name, now - RESERVED_SECONDS),
        ).fetchone()
        if wanted is None:
            return replace(screen, kind="finished")
        if self._chance.random() < protocol.honeypot_share:
            return self._issue(db, name, self._honeypot(db, name, protocol), "honeypot", screen)
        return self._issue(db, name, wanted["id"], "labelling", screen)

    def _honeypot(self, db: Connection, name: str, protocol: Protocol) -> str:
        """One that this person has not seen, or else the one seen longest ago."""
        query = "SELECT task, max(number) FROM answers WHERE person = ? GROUP BY task"
        seen = dict(db.execute(query, (name,)).fetchall())
        pool = gold.gold_pools(db, protocol)["honeypot"]
        return min(pool, key=lambda task: (seen.get(task, 0), self._chance.random()))

    def _held(self, db: Connection, name: str, screen: Screen) -> Screen | None:
        held = db.execute("SELECT * FROM assignments WHERE person = ?", (name,)).fetchone()
        if held is None:
            return None
        return replace(screen, task=self.study.task(held["task"]), token=held["token"])

    def _issue(self, db: Connection, name: str, task: str, purpose: str, screen: Screen) -> Screen:
        token = secrets.token_hex(16)
        db.execute(
            "INSERT INTO assignments VALUES (?, ?, ?, ?, ?)",
            (name, token, task, purpose, self._clock()),
        )
        return replace(screen, task=self.study.task(task), token=token)


def _last_answer(db: Connection, name: str) -> Row | None:
    """Honeypots are among them, or the button would give them away."""
    last: Row | None = db.execute(
        "SELECT answers.* FROM answers JOIN tasks ON id = task WHERE person = ? AND readable"
        " AND purpose IN ('labelling', 'honeypot') AND answered_at IS NOT NULL"
        " ORDER BY answered_at DESC, number DESC LIMIT 1",
        (name,),
    ).fetchone()
    return last


def _exam_result(db: Connection, name: str) -> tuple[int, int] | None:
    marks = gold.marks(db, name, "exam")
    return (sum(marks.values()), len(marks)) if marks else None
