"""Gold answers. In their order they serve the training, then the exam, then as honeypots."""

from sqlite3 import Connection

from onesense.core.errors import OnesenseError
from onesense.labels.database import load_protocol
from onesense.labels.protocol import Protocol


def set_gold(db: Connection, task: str, label: str) -> None:
    db.execute(
        "INSERT INTO gold (task, label) VALUES (?, ?)"
        " ON CONFLICT (task) DO UPDATE SET label = excluded.label",
        (task, label),
    )
    # Tests are marked anew, so that a mended gold answer mends their results. A honeypot is only
    # ever forgiven: a wrong one is the answer that blocked its annotator.
    db.execute(
        "UPDATE answers SET correct = (label = ? OR correct AND purpose = 'honeypot')"
        " WHERE task = ? AND correct IS NOT NULL",
        (label, task),
    )


def last_gold(db: Connection) -> str | None:
    last = db.execute(
        "SELECT task FROM gold JOIN tasks ON id = task WHERE readable ORDER BY number DESC LIMIT 1"
    ).fetchone()
    return last["task"] if last else None


def remove_gold(db: Connection, task: str, protocol: Protocol) -> None:
    """The newest gold answer takes its place, so that the other tests stay as they are."""
    if count_gold(db, protocol) == protocol.gold_needed:
        raise OnesenseError("Annotators need every gold answer. Make another first, or change it.")
    last = last_gold(db)
    for (place,) in db.execute(
        "DELETE FROM gold WHERE task = ? RETURNING number", (task,)
    ).fetchall():
        db.execute("UPDATE gold SET number = ? WHERE task = ?", (place, last))
    db.execute("DELETE FROM assignments WHERE task = ? AND purpose != 'labelling'", (task,))
    db.execute("UPDATE answers SET correct = 1 WHERE task = ? AND purpose = 'honeypot'", (task,))


def gold_label(db: Connection, task: str) -> str | None:
    found = db.execute("SELECT label FROM gold WHERE task = ?", (task,)).fetchone()
    return found["label"] if found else None


def gold_pools(db: Connection, protocol: Protocol) -> dict[str, list[str]]:
    usable = db.execute(
        "SELECT task FROM gold JOIN tasks ON id = task WHERE readable ORDER BY number"
    )
    tasks = [row["task"] for row in usable]
    exam_from = protocol.training_tasks
    exam_to = exam_from + protocol.exam_tasks
    return {
        "training": tasks[:exam_from],
        "exam": tasks[exam_from:exam_to],
        "honeypot": tasks[exam_to:],
    }


def count_gold(db: Connection, protocol: Protocol) -> int:
    return sum(map(len, gold_pools(db, protocol).values()))


def marks(db: Connection, name: str, test: str) -> dict[str, int]:
    """Whether each of a person's answers in the training or the exam was right, by task."""
    query = (
        "SELECT task, correct FROM answers JOIN gold USING (task) WHERE person = ? AND purpose = ?"
    )
    return dict(db.execute(query, (name, test)).fetchall())


def passed(db: Connection, name: str, test: str) -> bool | None:
    """None until the test is finished."""
    protocol, given = load_protocol(db), marks(db, name, test)
    if len(given) < len(gold_pools(db, protocol)[test]):
        return None
    if test == "exam":
        return sum(given.values()) >= protocol.exam_pass
    return not given or sum(given.values()) / len(given) > protocol.training_pass
