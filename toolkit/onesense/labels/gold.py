"""Gold answers. In their order they serve the training, then the exam, then as honeypots."""

from onesense.core.errors import OnesenseError
from onesense.labels.database import Database


def set_gold(db: Database, task: str, label: str) -> None:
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


def remove_gold(db: Database, task: str) -> None:
    """The newest gold answer takes its place, so that the other tests stay as they are."""
    if len(usable(db)) == db.protocol.gold_needed:
        raise OnesenseError("Annotators need every gold answer. Make another first, or change it.")
    last = newest(db)
    for place in db.column("DELETE FROM gold WHERE task = ? RETURNING number", task):
        db.execute("UPDATE gold SET number = ? WHERE task = ?", (place, last))
    db.execute("DELETE FROM assignments WHERE task = ? AND purpose != 'labelling'", (task,))
    db.execute("UPDATE answers SET correct = 1 WHERE task = ? AND purpose = 'honeypot'", (task,))


def gold_label(db: Database, task: str) -> str | None:
    return db.value("SELECT label FROM gold WHERE task = ?", task)


def usable(db: Database) -> list[str]:
    """The gold tasks whose images can be shown, oldest first."""
    return db.column("SELECT task FROM gold JOIN tasks ON id = task WHERE readable ORDER BY number")


def newest(db: Database) -> str | None:
    return next(reversed(usable(db)), None)


def pool(db: Database, purpose: str) -> list[str]:
    tasks, start = usable(db), db.protocol.training_tasks
    end = start + db.protocol.exam_tasks
    return {"training": tasks[:start], "exam": tasks[start:end], "honeypot": tasks[end:]}[purpose]


def marks(db: Database, name: str, test: str) -> dict[str, int]:
    """Whether each of a person's answers in the training or the exam was right, by task."""
    answers = "SELECT task, correct FROM answers JOIN gold USING (task)"
    return db.mapping(f"{answers} WHERE person = ? AND purpose = ?", name, test)


def passed(db: Database, name: str, test: str) -> bool | None:
    """None until the test is finished."""
    given = marks(db, name, test)
    if len(given) < len(pool(db, test)):
        return None
    if test == "exam":
        return sum(given.values()) >= db.protocol.exam_pass
    return not given or sum(given.values()) / len(given) > db.protocol.training_pass
