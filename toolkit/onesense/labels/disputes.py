"""Where annotators disagree, with each other or with a gold answer."""

import time
from collections import Counter
from typing import TypedDict

from onesense.core.errors import OnesenseError
from onesense.labels.aggregation import DISPUTED, NOT_AGGREGATED, Answer, labels_by_task
from onesense.labels.database import Database, counted_answers
from onesense.labels.gold import gold_label


class Dispute(TypedDict):
    """`answers` counts the people who gave each label. `gold` is set where that is disputed."""

    task: str
    answers: dict[str, int]
    gold: str | None


class Ruling(TypedDict):
    task: str
    label: str


def disputed_gold(db: Database) -> list[Dispute]:
    """Gold answers that half or more of those who met them contradict.

    People who failed count too, since a wrong gold answer is what would have failed them.
    """
    met = db.execute(
        "SELECT person, task, answers.label FROM answers JOIN gold USING (task)"
        " JOIN tasks ON id = task JOIN people ON name = person"
        " WHERE readable AND NOT discarded AND purpose NOT IN ('skipped', 'too_fast')"
        " ORDER BY answers.number"
    )
    return [
        Dispute(task=task, answers=dict(Counter(given).most_common()), gold=gold)
        for task, given in labels_by_task(map(Answer._make, met)).items()
        if 2 * given.count(gold := str(gold_label(db, task))) <= len(given)
    ]


def split_tasks(db: Database) -> list[Dispute]:
    """The tasks that the organiser may settle."""
    query = "SELECT id FROM tasks WHERE readable AND label IN (?, ?) ORDER BY position NULLS LAST"
    tasks = db.column(query, DISPUTED, NOT_AGGREGATED)
    return [Dispute(task=task, answers=tally(db, task), gold=None) for task in tasks]


def stalled_tasks(db: Database) -> list[str]:
    """Those that need more answers, which nobody who is at work may give."""
    query = """
        WITH working AS (SELECT name, stage FROM people WHERE stage != 'age' AND NOT organiser
            AND (block IS NULL OR blocked_until <= ?))
        SELECT id FROM tasks WHERE due > 0 AND position IS NOT NULL AND readable
            AND EXISTS (SELECT 1 FROM people WHERE stage = 'labelling')
            AND NOT EXISTS (SELECT 1 FROM working WHERE stage != 'labelling' OR NOT EXISTS (
                SELECT 1 FROM answers WHERE task = id AND person = name AND purpose != 'too_fast'))
        ORDER BY position"""
    return db.column(query, time.time())


def rulings(db: Database) -> list[Ruling]:
    """Those in force, newest first."""
    labels = db.mapping("SELECT id, label FROM tasks WHERE readable")
    made = reversed(db.mapping("SELECT task, label FROM rulings").items())
    return [Ruling(task=task, label=label) for task, label in made if labels.get(task) == label]


def tally(db: Database, task: str) -> dict[str, int]:
    return dict(Counter(answer.label for answer in counted_answers(db, task)).most_common())


def rule(db: Database, task: str, label: str) -> None:
    db.execute("REPLACE INTO rulings VALUES (?, ?)", (task, label))
    db.execute("DELETE FROM assignments WHERE task = ? AND purpose = 'labelling'", (task,))


def undo_ruling(db: Database, task: str) -> None:
    if not db.execute("DELETE FROM rulings WHERE task = ?", (task,)).rowcount:
        raise OnesenseError("That task has no ruling to undo.")
