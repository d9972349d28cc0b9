"""A run's human evaluation: keeps its queue, labels and verdicts in step with the answers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from onesense.core.errors import OnesenseError
from onesense.core.files import digest
from onesense.labels import aggregation, database, people
from onesense.labels.aggregation import DISPUTED, NOT_AGGREGATED, PENDING, by_majority, by_overlap
from onesense.labels.audit import load_audit
from onesense.labels.database import Database
from onesense.labels.protocol import Protocol
from onesense.labels.tasks import Item, Task, tasks_of
from onesense.labels.verdicts import HUMAN, add_verdict, replace_verdicts, verdict_of
from onesense.runs.store import open_run

# An image's questions are spread over this many places in the queue. Side by side they would give
# the strategy away, since a raw image has more; spread over all of it, no image would finish early.
_SPREAD = 40


class Study:
    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        self._read_run()
        if not self.tasks:
            raise OnesenseError(f"{folder} has no images to label yet.")

    def _read_run(self) -> None:
        run = open_run(self.folder)
        if HUMAN in run.spec.model_judges:
            raise OnesenseError(f"A model judges this run as {HUMAN!r}, the name that people need.")
        tasks = tasks_of(run.rows())
        by_item: dict[Item, dict[str, Task]] = defaultdict(dict)
        for identifier, task in tasks.items():
            by_item[task.item][identifier] = task
        self.run, self.tasks, self._by_item = run, tasks, by_item

    def task(self, identifier: str) -> Task:
        if identifier not in self.tasks:  # Another command has queued images that are new.
            self._read_run()
        return self.tasks[identifier]

    @contextmanager
    def changing(self, **rules: Any) -> Iterator[Database]:
        """A transaction, with any new rules, after which everything is derived anew."""
        if not database.database_path(self.folder).exists():
            Protocol(**rules)  # A refused rule leaves no empty database behind.
        with database.transaction(self.folder) as db:
            db.save_protocol(replace(db.protocol, **rules))
            db.executemany(
                "INSERT INTO tasks (id, image, case_id, reading) VALUES (?, ?, ?, ?)"
                " ON CONFLICT DO UPDATE SET readable = 1 WHERE NOT readable",
                [(key, *t.item, t.reading and t.reading.id) for key, t in self.tasks.items()],
            )
            self._retire_replaced_tasks(db)
            yield db
            self._order_queue(db)
            self.settle_all(db)

    def refresh(self, **rules: Any) -> Protocol:
        """Take in new images, a new audit and any changes to the protocol."""
        with self.changing(**rules) as db:
            return db.protocol

    def settle(self, db: Database, task: Task) -> None:
        """Take in one more answer to `task`."""
        if db.protocol.method != "overlap":  # Here a later answer can change earlier labels.
            self.settle_all(db)
        elif _label(db, task.id) in (PENDING, DISPUTED):
            answers = [answer.label for answer in database.counted_answers(db, task.id)]
            due, label = _outcome(task, answers, db.protocol, None)
            db.execute("UPDATE tasks SET due = ?, label = ? WHERE id = ?", (due, label, task.id))
            labelled = [(t, _label(db, key)) for key, t in self._by_item[task.item].items()]
            if verdict := verdict_of(labelled):
                add_verdict(self.folder, verdict)

    def settle_all(self, db: Database) -> None:
        if not self.tasks.keys() >= set(db.column("SELECT id FROM tasks WHERE readable")):
            self._read_run()
        people.release_cleared(db)
        protocol, answers = db.protocol, database.counted_answers(db)
        given = aggregation.labels_by_task(answers)
        pooled = aggregation.aggregate(answers, protocol) if protocol.method != "overlap" else {}
        outcomes = {
            key: _outcome(task, given.get(key, []), protocol, pooled.get(key))
            for key, task in self.tasks.items()
        }
        for key, ruling in db.execute("SELECT task, label FROM rulings"):
            if key in outcomes and outcomes[key][1] in (PENDING, DISPUTED, NOT_AGGREGATED):
                outcomes[key] = 0, ruling
        db.executemany(
            "UPDATE tasks SET due = ?, label = ? WHERE id = ?",
            [(*outcome, key) for key, outcome in outcomes.items()],
        )
        verdicts = [
            verdict_of([(task, outcomes[key][1]) for key, task in tasks.items()])
            for tasks in self._by_item.values()
        ]
        replace_verdicts(self.folder, [verdict for verdict in verdicts if verdict])

    def _retire_replaced_tasks(self, db: Database) -> None:
        """Their answers stay stored, and count again if the first image is restored."""
        replaced = [(key,) for key in db.column("SELECT id FROM tasks") if key not in self.tasks]
        db.executemany("UPDATE tasks SET readable = 0, label = NULL WHERE id = ?", replaced)
        db.executemany("DELETE FROM assignments WHERE task = ?", replaced)

    def _order_queue(self, db: Database) -> None:
        audit = load_audit(self.folder)
        items = audit.in_labelling_order() if audit else []
        if not audit or db.protocol.queue == "all":
            items += sorted(self._by_item.keys() - set(items), key=digest)
        db.execute("UPDATE tasks SET position = NULL")
        db.executemany(
            "UPDATE tasks SET position = ? WHERE id = ?",
            [
                (place + (int(key[1:], 16) % _SPREAD if len(tasks) > 1 else 0), key)
                for place, tasks in enumerate(self._by_item.get(item, {}) for item in items)
                for key in tasks
            ],
        )


def _label(db: Database, task: str) -> str:
    found = db.row("SELECT label FROM tasks WHERE id = ?", task)
    return found["label"] if found else PENDING


def _outcome(
    task: Task, answers: Sequence[str], protocol: Protocol, pooled: str | None
) -> tuple[int, str]:
    """How many more answers to ask for now, and the label so far."""
    fewest = protocol.question_overlap if task.reading else protocol.min_overlap
    if len(answers) < fewest:
        return fewest - len(answers), PENDING
    if pooled:
        return 0, pooled
    label = by_majority(answers[:fewest]) if task.reading else by_overlap(answers, protocol)
    return (1, DISPUTED) if label == PENDING else (0, label)
