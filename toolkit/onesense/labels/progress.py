"""How far a human evaluation has come."""

import time
from datetime import UTC, datetime
from sqlite3 import Row
from typing import TypedDict

from onesense.core.text_table import Cell, TextTable
from onesense.labels import disputes, gold, people
from onesense.labels.aggregation import DISPUTED, NOT_AGGREGATED, PENDING
from onesense.labels.database import Database

_BLOCKS = {
    "training": "failed the training",
    "exam": "failed the exam",
    "honeypot": "blocked: failed a honeypot",
    "speed": "blocked: too fast",
    "organiser": "blocked by the organiser",
}


class Marks(TypedDict):
    answered: int
    right: int


class Annotator(TypedDict):
    name: str
    state: str
    blocked: bool
    answers: int
    training: Marks
    exam: Marks
    honeypot: Marks


class Progress(TypedDict):
    tasks: dict[str, int]
    gold: int
    gold_needed: int
    annotators: list[Annotator]
    split: list[disputes.Dispute]
    disputed_gold: list[disputes.Dispute]
    stalled: list[str]
    rulings: list[disputes.Ruling]


def progress(db: Database) -> Progress:
    tasks = db.execute(
        "SELECT count(*) AS queued,"
        " total(label NOT IN (:pending, :disputed, :undecided)) AS settled,"
        " total(label = :undecided) AS not_aggregated,"
        " total(label = (SELECT label FROM rulings WHERE task = id)) AS settled_by_organiser,"
        " total(label IN (:pending, :disputed)) AS pending,"
        " total(due) AS answers_due, total(NOT readable) AS unreadable"
        " FROM tasks WHERE position IS NOT NULL",
        {"pending": PENDING, "disputed": DISPUTED, "undecided": NOT_AGGREGATED},
    ).fetchone()
    annotators = db.execute("SELECT * FROM people WHERE NOT organiser ORDER BY name").fetchall()
    return {
        "tasks": {name: int(count) for name, count in dict(tasks).items()},
        "gold": len(gold.usable(db)),
        "gold_needed": db.protocol.gold_needed,
        "annotators": [_annotator(db, person) for person in annotators],
        "split": disputes.split_tasks(db),
        "disputed_gold": disputes.disputed_gold(db),
        "stalled": disputes.stalled_tasks(db),
        "rulings": disputes.rulings(db),
    }


def progress_lines(state: Progress) -> list[str]:
    tasks, missing = state["tasks"], state["gold_needed"] - state["gold"]
    lines = [
        "{queued:,} tasks in the queue: {settled:,} settled, {not_aggregated:,} not aggregated,"
        " {pending:,} pending. At least {answers_due:,} more answers are due.".format(**tasks),
        f"{state['gold']:,} gold answers."
        + (f" Annotators can start in the app after {missing} more." if missing > 0 else ""),
    ]
    if missing > 0 and state["gold_needed"] >= tasks["queued"]:
        lines.append("For a small run, lower --training-tasks, --exam-tasks and --exam-pass.")
    if split := len(state["split"]):
        lines.append(
            f"Tasks that annotators disagree on: {split:,}. The organiser can settle them."
        )
    if stalled := len(state["stalled"]):
        lines.append(
            f"Tasks that nobody now at work can answer: {stalled:,}. To finish, invite another"
            " annotator, or settle them as the organiser."
        )
    if ruled := tasks["settled_by_organiser"]:
        lines.append(f"Tasks that the organiser has settled: {ruled:,}.")
    if disputed := len(state["disputed_gold"]):
        lines.append(f"Disputed gold answers: {disputed:,}. Half or more of the annotators differ.")
    if tasks["unreadable"]:
        lines.append(f"{tasks['unreadable']:,} tasks are left out: their images cannot be read.")
    return lines


def annotators_table(state: Progress) -> TextTable:
    def line(person: Annotator) -> list[Cell]:
        tests = person["training"], person["exam"], person["honeypot"]
        return [
            Cell(person["name"]),
            Cell(person["state"]),
            Cell(f"{person['answers']:,}"),
            *(Cell(f"{t['right']} of {t['answered']}" if t["answered"] else "–") for t in tests),
        ]

    headers = ["Annotator", "State", "Answers", "Training", "Exam", "Honeypots"]
    return TextTable(headers, [line(person) for person in state["annotators"]], 2)


def moment(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M} UTC"


def _annotator(db: Database, person: Row) -> Annotator:
    def marks(purpose: str) -> Marks:
        query = "SELECT count(*), total(correct) FROM answers WHERE person = ? AND purpose = ?"
        answered, right = db.execute(query, (person["name"], purpose)).fetchone()
        return Marks(answered=answered, right=int(right))

    return {
        "name": person["name"],
        "state": _state(person) + ("; answers discarded" if person["discarded"] else ""),
        "answers": marks("labelling")["answered"],
        "blocked": people.is_blocked(person, time.time()),
        "training": marks("training"),
        "exam": marks("exam"),
        "honeypot": marks("honeypot"),
    }


def _state(person: Row) -> str:
    if people.is_blocked(person, time.time()):
        until = person["blocked_until"]
        return _BLOCKS[person["block"]] + (f", until {moment(until)}" if until else "")
    if person["password_hash"] is None:
        return "imported"
    return "invited" if person["stage"] == "age" else str(person["stage"])
