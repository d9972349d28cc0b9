"""The SQLite file that holds a run's annotators, answers and gold answers."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

from onesense.core.errors import OnesenseError
from onesense.labels.aggregation import Answer, first_answers
from onesense.labels.protocol import Protocol

FORMAT = 2
_WAIT_SECONDS = 60
_SCHEMA = (
    "CREATE TABLE protocol (rule TEXT PRIMARY KEY, value TEXT NOT NULL)",
    # `position`, `due` and `label` are derived from the rest. No position: not in the queue.
    """CREATE TABLE tasks (
        id TEXT PRIMARY KEY, image TEXT NOT NULL, case_id TEXT NOT NULL, reading TEXT,
        readable INTEGER NOT NULL DEFAULT 1, position INTEGER, due INTEGER, label TEXT)""",
    "CREATE INDEX queue ON tasks (position) WHERE due > 0",
    """CREATE TABLE gold (
        number INTEGER PRIMARY KEY, task TEXT NOT NULL UNIQUE REFERENCES tasks,
        label TEXT NOT NULL)""",
    # People whose answers were imported have no password, and so cannot sign in.
    """CREATE TABLE people (
        name TEXT PRIMARY KEY, password_hash TEXT, organiser INTEGER NOT NULL DEFAULT 0,
        stage TEXT NOT NULL DEFAULT 'age', age_confirmed_at REAL,
        block TEXT, blocked_until REAL, discarded INTEGER NOT NULL DEFAULT 0)""",
    # One open task each. Answering uses its token up, so an answer sent twice counts once.
    """CREATE TABLE assignments (
        person TEXT PRIMARY KEY REFERENCES people, token TEXT NOT NULL,
        task TEXT NOT NULL REFERENCES tasks, purpose TEXT NOT NULL, issued_at REAL NOT NULL)""",
    """CREATE TABLE answers (
        number INTEGER PRIMARY KEY, person TEXT NOT NULL REFERENCES people,
        task TEXT NOT NULL REFERENCES tasks, purpose TEXT NOT NULL, label TEXT NOT NULL,
        correct INTEGER, answered_at REAL, seconds REAL)""",
    "CREATE UNIQUE INDEX one_answer_each ON answers (task, person) WHERE purpose = 'labelling'",
    "CREATE INDEX answers_by_person ON answers (person, answered_at)",
)


# Format 1 took a gold answer as its image's label. That stays where nobody has contradicted it.
_RULINGS_OF_FORMAT_1 = """
    SELECT task, label FROM gold WHERE NOT EXISTS (SELECT 1 FROM answers
        WHERE answers.task = gold.task AND purpose != 'skipped' AND answers.label != gold.label)"""
_TO_FORMAT_2 = (
    # The organiser's label for a task, which counts where the annotators' answers settle nothing.
    "CREATE TABLE rulings (task TEXT PRIMARY KEY REFERENCES tasks, label TEXT NOT NULL)",
    f"INSERT INTO rulings {_RULINGS_OF_FORMAT_1}",
    "CREATE INDEX answers_by_task ON answers (task, person)",
    f"PRAGMA user_version = {FORMAT}",
)


class Database(sqlite3.Connection):
    """One transaction. A query's `values` fill its question marks."""

    @cached_property
    def protocol(self) -> Protocol:
        rules = self.execute("SELECT rule, value FROM protocol")
        return Protocol(**{rule: json.loads(value) for rule, value in rules})

    def save_protocol(self, protocol: Protocol) -> None:
        rules = [(rule, json.dumps(value)) for rule, value in asdict(protocol).items()]
        self.executemany("REPLACE INTO protocol VALUES (?, ?)", rules)
        self.protocol = protocol

    def row(self, query: str, *values: object) -> sqlite3.Row | None:
        return self.execute(query, values).fetchone()

    def value(self, query: str, *values: object) -> Any:
        return found[0] if (found := self.row(query, *values)) else None

    def column(self, query: str, *values: object) -> list[Any]:
        return [cell for (cell,) in self.execute(query, values)]

    def mapping(self, query: str, *values: object) -> dict[Any, Any]:
        return dict(self.execute(query, values).fetchall())


def database_path(run_folder: Path) -> Path:
    return run_folder / "labels.sqlite"


@contextmanager
def transaction(run_folder: Path, *, write: bool = True) -> Iterator[Database]:
    """All or nothing. Writers take turns, whether they are threads or processes."""
    path = database_path(run_folder)
    if write and not path.exists():
        path.touch(mode=0o600)
    elif not path.is_file():
        raise OnesenseError(f"{run_folder} has no labels yet. Annotate it, or import some.")
    try:
        with closing(Database(path, timeout=_WAIT_SECONDS, isolation_level=None)) as db:
            db.row_factory = sqlite3.Row
            db.execute("PRAGMA foreign_keys = ON")
            db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            _prepare(db, path, write)
            yield db
            db.execute("COMMIT")
    except sqlite3.DatabaseError as error:
        raise OnesenseError(f"Cannot use {path}: {error}.") from error


def _prepare(db: Database, path: Path, write: bool) -> None:
    if (stored := db.value("PRAGMA user_version")) > FORMAT:
        raise OnesenseError(f"{path} has label format {stored}. Upgrade onesense.")
    if stored == 0:
        for statement in _SCHEMA:
            db.execute(statement)
        db.save_protocol(Protocol())
    if stored == 1 and not write:  # Reading changes no file.
        db.execute(f"CREATE TEMP VIEW rulings AS {_RULINGS_OF_FORMAT_1}")
    elif stored < FORMAT:
        for statement in _TO_FORMAT_2:
            db.execute(statement)


def counted_answers(db: Database, task: str | None = None) -> list[Answer]:
    """The answers that labels are made from, oldest first, with none discarded.

    On a gold task they include the first, unaided answer of each person who passed the tests,
    unless it blocked them. The exam gives nothing away, so there the attempt that passed counts.
    """
    found = db.execute(
        "SELECT person, task, label FROM answers JOIN people ON name = person"
        f" WHERE NOT discarded {'AND task = :task' if task else ''} AND (purpose = 'labelling'"
        "  OR purpose IN ('training', 'exam', 'honeypot') AND stage = 'labelling'"
        "  AND (purpose != 'honeypot' OR correct IS NOT 0)"
        "  AND number = (SELECT min(number) FROM answers AS earlier"
        "   WHERE earlier.task = answers.task AND earlier.person = answers.person"
        "   AND earlier.purpose NOT IN ('failed_exam', 'too_fast')))"
        " ORDER BY number",
        {"task": task},
    )
    return first_answers(Answer(*answer) for answer in found)
