"""What only the organiser may do in the app. Each step checks who is asking."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from sqlite3 import Connection
from typing import Any

from onesense.core.errors import OnesenseError
from onesense.labels import gold, people
from onesense.labels.database import load_protocol, transaction
from onesense.labels.dispatcher import Screen
from onesense.labels.progress import progress
from onesense.labels.study import Study


class Organiser:
    def __init__(self, study: Study) -> None:
        self._study = study

    def is_named(self, name: str) -> bool:
        with transaction(self._study.folder, write=False) as db:
            return bool(people.person_named(db, name)["organiser"])

    def progress(self, name: str) -> dict[str, Any]:
        with self._as(name) as db:
            return progress(db)

    def invite(self, name: str, annotator: str) -> str:
        with self._as(name) as db:
            return people.invite(db, annotator)

    def gold_screen(self, name: str) -> Screen:
        with self._as(name) as db:
            return self._screen(db)

    def answer_gold(self, name: str, task: str, ticked: Sequence[str]) -> Screen:
        with self._as(name) as db:
            if task in self._study.tasks and gold.gold_label(db, task) is None:
                gold.set_gold(db, task, self._study.tasks[task].label(ticked))
                self._study.settle_all(db)
            return self._screen(db)

    def skip_gold(self, name: str, task: str) -> Screen:
        with self._as(name) as db:
            db.execute(
                "INSERT INTO answers (person, task, purpose, label)"
                " SELECT ?, id, 'skipped', '' FROM tasks WHERE id = ?",
                (name, task),
            )
            return self._screen(db)

    def undo_gold(self, name: str) -> Screen:
        with self._as(name) as db:
            task = gold.remove_last_gold(db)
            self._study.settle_all(db)
            return self._screen(db, task)

    @contextmanager
    def _as(self, name: str) -> Iterator[Connection]:
        if not self.is_named(name):
            raise OnesenseError("Only the organiser can do this.")
        with transaction(self._study.folder) as db:
            yield db

    def _screen(self, db: Connection, task: str | None = None) -> Screen:
        protocol = load_protocol(db)
        counts: dict[str, Any] = {
            "done": gold.count_gold(db, protocol),
            "total": protocol.gold_needed,
        }
        task = task or _next_candidate(db)
        if task is None:
            return Screen("all_gold", **counts)
        return Screen("gold", self._study.task(task), task, **counts)


def _next_candidate(db: Connection) -> str | None:
    """Images outside the queue come first, and those skipped come round again last."""
    found = db.execute(
        "SELECT id FROM tasks LEFT JOIN (SELECT task, max(number) AS skip FROM answers"
        "  WHERE purpose = 'skipped' GROUP BY task) ON task = id"
        " WHERE readable AND id NOT IN (SELECT task FROM gold)"
        " ORDER BY skip NULLS FIRST, position IS NOT NULL, id LIMIT 1"
    ).fetchone()
    return found["id"] if found else None
