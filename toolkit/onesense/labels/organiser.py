"""What only the organiser may do in the app. Each step checks who is asking."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from onesense.core.errors import OnesenseError
from onesense.labels import disputes, gold, people
from onesense.labels.database import Database, transaction
from onesense.labels.dispatcher import Screen
from onesense.labels.progress import Progress, progress
from onesense.labels.study import Study

# For gold. Images outside the queue come first, and those skipped come round again last.
_NEXT_CANDIDATE = """SELECT id FROM tasks LEFT JOIN (
        SELECT task, max(number) AS skip FROM answers WHERE purpose = 'skipped' GROUP BY task
    ) ON task = id WHERE readable AND id NOT IN (SELECT task FROM gold)
    ORDER BY skip NULLS FIRST, position IS NOT NULL, id LIMIT 1"""


class Organiser:
    def __init__(self, study: Study) -> None:
        self._study = study
        self._invitations: dict[str, tuple[str | None, str]] = {}

    def is_named(self, name: str) -> bool:
        with transaction(self._study.folder, write=False) as db:
            return bool(people.person_named(db, name)["organiser"])

    def progress(self, name: str) -> Progress:
        with self._as(name) as db:
            return progress(db)

    def invite(self, name: str, annotator: str, *, reset: bool = False) -> None:
        with self._as(name) as db:
            password = people.invite(db, annotator, reset=reset)
            annotator = people.known_as(db, annotator)
            self._invitations[annotator] = people.password_hashes(db)[annotator], password

    def unused_passwords(self, name: str) -> dict[str, str]:
        """Those made here, until their first use. They are in memory only."""
        with self._as(name) as db:
            hashes = people.password_hashes(db)
        return {who: word for who, (made, word) in self._invitations.items() if hashes[who] == made}

    def signed_in(self, annotator: str) -> None:
        self._invitations.pop(annotator, None)

    def block(self, name: str, annotator: str) -> None:
        with self._as(name) as db:
            people.block(db, annotator, "organiser")

    def unblock(self, name: str, annotator: str) -> None:
        with self._as(name) as db:
            people.reinstate(db, annotator)
            self._study.settle_all(db)

    def answer_gold(self, name: str, task: str, ticked: Sequence[str]) -> Screen:
        with self._as(name) as db:
            is_changed = gold.gold_label(db, task) is not None
            gold.set_gold(db, task, self._label(task, ticked))
            if is_changed:
                self._study.settle_all(db)
            return self._screen(db)

    def review_gold(self, name: str, task: str | None = None) -> Screen:
        """A gold answer to change, by default the last. It stands meanwhile, holding nobody up."""
        with self._as(name) as db:
            task = task or gold.newest(db)
            return self._screen(db, task if task and gold.gold_label(db, task) else None)

    def remove_gold(self, name: str, task: str) -> Screen:
        with self._as(name) as db:
            gold.remove_gold(db, task)
            self._study.settle_all(db)
            return self._screen(db)

    def dispute_screen(self, name: str, after: str = "") -> Screen:
        """The first task to settle, or the one that follows a skipped one."""
        with self._as(name) as db:
            return self._dispute(db, _following(_open_tasks(db), after))

    def settle(self, name: str, task: str, ticked: Sequence[str]) -> Screen:
        with self._as(name) as db:
            following = _following(_open_tasks(db), task)
            disputes.rule(db, task, self._label(task, ticked))
            self._study.settle_all(db)
            return self._dispute(db, following if following != task else None)

    def undo_ruling(self, name: str, task: str | None = None) -> Screen:
        """Take a ruling back, by default the last, and show its task again."""
        with self._as(name) as db:
            task = task or next((ruling["task"] for ruling in disputes.rulings(db)), "")
            disputes.undo_ruling(db, task)
            self._study.settle_all(db)
            return self._dispute(db, task)

    def gold_screen(self, name: str) -> Screen:
        with self._as(name) as db:
            return self._screen(db)

    def skip_gold(self, name: str, task: str) -> Screen:
        with self._as(name) as db:
            db.execute(
                "INSERT INTO answers (person, task, purpose, label)"
                " SELECT ?, id, 'skipped', '' FROM tasks WHERE id = ?",
                (name, task),
            )
            return self._screen(db)

    @contextmanager
    def _as(self, name: str) -> Iterator[Database]:
        if not self.is_named(name):
            raise OnesenseError("Only the organiser can do this.")
        with transaction(self._study.folder) as db:
            yield db

    def _screen(self, db: Database, task: str | None = None) -> Screen:
        done, total = len(gold.usable(db)), db.protocol.gold_needed
        if (task := task or db.value(_NEXT_CANDIDATE)) is None:
            return Screen("all_gold", done=done, total=total)
        given = gold.gold_label(db, task) or ""
        answers = {d["task"]: d["answers"] for d in disputes.disputed_gold(db)}.get(task)
        return Screen("gold", self._study.task(task), task, done, total, given, answers=answers)

    def _dispute(self, db: Database, task: str | None) -> Screen:
        if task is None:
            return self._screen(db)
        return Screen(
            "settle",
            self._study.task(task),
            task,
            total=len(_open_tasks(db)),
            can_undo=bool(disputes.rulings(db)),
            answers=disputes.tally(db, task),
        )

    def _label(self, task: str, ticked: Sequence[str]) -> str:
        if task not in self._study.tasks:
            raise OnesenseError("That answer was not saved: its image has since been made again.")
        return self._study.tasks[task].label(ticked)


def _open_tasks(db: Database) -> list[str]:
    split = [dispute["task"] for dispute in disputes.split_tasks(db)]
    return list(dict.fromkeys([*split, *disputes.stalled_tasks(db)]))


def _following(tasks: list[str], task: str) -> str | None:
    start = tasks.index(task) + 1 if task in tasks else 0
    return next(iter(tasks[start:] + tasks), None)
