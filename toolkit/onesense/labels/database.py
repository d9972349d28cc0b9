"""The SQLite file that holds a run's annotators, answers and gold answers."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path

from onesense.core.errors import OnesenseError
from onesense.labels.aggregation import Answer
from onesense.labels.protocol import Protocol

FORMAT = 1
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


def database_path(run_folder: Path) -> Path:
    return run_folder / "labels.sqlite"


@contextmanager
def transaction(run_folder: Path, *, write: bool = True) -> Iterator[sqlite3.Connection]:
    """All or nothing. Writers take turns, whether they are threads or processes."""
    path = database_path(run_folder)
    if write and not path.exists():
        path.touch(mode=0o600)
    elif not path.is_file():
        raise OnesenseError(f"{run_folder} has no labels yet. Annotate it, or import some.")
    try:
        with closing(sqlite3.connect(path, timeout=_WAIT_SECONDS, isolation_level=None)) as db:
            db.row_factory = sqlite3.Row
            db.execute("PRAGMA foreign_keys = ON")
            db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            _prepare(db, path)
            yield db
            db.execute("COMMIT")
    except sqlite3.DatabaseError as error:
        raise OnesenseError(f"Cannot use {path}: {error}.") from error


def _prepare(db: sqlite3.Connection, path: Path) -> None:
    (stored,) = db.execute("PRAGMA user_version").fetchone()
    if stored > FORMAT:
        raise OnesenseError(f"{path} has label format {stored}. Upgrade onesense.")
    if stored == 0:
        for statement in _SCHEMA:
            db.execute(statement)
        db.execute(f"PRAGMA user_version = {FORMAT}")
        save_protocol(db, Protocol())


def load_protocol(db: sqlite3.Connection) -> Protocol:
    rules = db.execute("SELECT rule, value FROM protocol")
    return Protocol(**{rule: json.loads(value) for rule, value in rules})


def save_protocol(db: sqlite3.Connection, protocol: Protocol) -> None:
    rules = [(rule, json.dumps(value)) for rule, value in asdict(protocol).items()]
    db.executemany("REPLACE INTO protocol VALUES (?, ?)", rules)


def counted_answers(db: sqlite3.Connection, task: str | None = None) -> list[Answer]:
    """The answers that labels are made from, oldest first: no tests, and none discarded."""
    found = db.execute(
        "SELECT person, task, label FROM answers JOIN people ON name = person"
        f" WHERE purpose = 'labelling' AND NOT discarded {'AND task = :task' if task else ''}"
        " ORDER BY number",
        {"task": task},
    )
    return [Answer(*answer) for answer in found]
