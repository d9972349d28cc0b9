"""Tasks and labels as CSV, for outside crowd platforms."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from onesense.core.errors import OnesenseError
from onesense.core.files import write_atomically
from onesense.core.pictures import encode, read_picture
from onesense.core.tables import TableRow, read_table, to_csv
from onesense.labels import aggregation, database, gold, people
from onesense.labels.aggregation import DISPUTED, NOT_AGGREGATED, PENDING, SEPARATOR, Answer
from onesense.labels.protocol import Protocol
from onesense.labels.study import Study
from onesense.labels.tasks import NONE, Task

logger = logging.getLogger(__name__)
_COLUMNS = ["worker", "task", "label"]
_TASK_COLUMNS = ["task", "image", "question", "options", "descriptions", "answers_due"]
_EXPORTS = {
    "gold": "SELECT task, label FROM gold ORDER BY number",
    "labels": f"SELECT id, label FROM tasks WHERE label NOT IN ('{PENDING}', '{DISPUTED}')",
}


def aggregate_labels(file: str | Path, method: str = "overlap", **rules: Any) -> dict[str, str]:
    """Each task's label, which may be "pending" or "not_aggregated".

    Args:
        file: A table of `worker`, `task` and `label`, in the order of answering.
        method: "overlap", "majority" or "dawid-skene".
        **rules: The flags of `onesense labels protocol`, such as `min_overlap=1`.
    """
    protocol, spellings, answers = Protocol(method=method, **rules), dict[str, str](), []
    for row in _rows(Path(file), _COLUMNS):
        ticked = (spellings.setdefault(part.casefold(), part) for part in _ticked(row))
        worker = _text(row, "worker").casefold()
        answers.append(Answer(worker, _text(row, "task"), aggregation.join_senses(ticked)))
    if repeats := len(answers) - len(aggregation.first_answers(answers)):
        logger.warning("Left out %d repeats: a worker's first answer to a task counts.", repeats)
    return aggregation.aggregate(answers, protocol)


def import_labels(folder: str | Path, file: str | Path, **rules: Any) -> dict[str, int]:
    """Add a table's answers to the run, all or none. Importing it again changes nothing.

    Args:
        folder: The run.
        file: A table as for `aggregate_labels`. A task is its id, or its image's path or source.
        **rules: Changes to the run's protocol, as for `aggregate_labels`.
    """
    study, rows = Study(folder), _rows(Path(file), _COLUMNS)
    answers = [(_text(row, "worker"), *answer) for row, *answer in _checked(study, rows)]
    with study.changing(**rules) as db:
        names = {}
        for worker in dict.fromkeys(answer[0] for answer in answers):
            names[worker] = people.known_as(db, worker)
            db.execute("INSERT OR IGNORE INTO people (name) VALUES (?)", (names[worker],))
        added = db.executemany(
            "INSERT OR IGNORE INTO answers (person, task, purpose, label)"
            " VALUES (?, ?, 'labelling', ?)",
            [(names[worker], *answer) for worker, *answer in answers],
        ).rowcount
    with database.transaction(study.folder, write=False) as db:
        labels = db.mapping("SELECT id, label FROM tasks")
    outcomes = [labels[task] for task in {answer[1] for answer in answers}]
    unsettled = {name: outcomes.count(name) for name in (PENDING, NOT_AGGREGATED)}
    unsettled[PENDING] += outcomes.count(DISPUTED)
    settled = len(outcomes) - sum(unsettled.values())
    return {"added": added, "repeats": len(answers) - added, "settled": settled, **unsettled}


def import_gold(folder: str | Path, file: str | Path, **rules: Any) -> int:
    """Set gold answers from a table of `task` and `label`. Rows without a label are passed over."""
    study, labels = Study(folder), dict[str, str]()
    rows = [row for row in _rows(Path(file), _COLUMNS[1:]) if row["label"]]
    for row, task, label in _checked(study, rows):
        if labels.setdefault(task, label) != label:
            raise row.error(f"this task already has the gold answer {labels[task]!r}")
    if not labels:
        raise OnesenseError(f"{file} has no gold answers: its 'label' column is empty.")
    with study.changing(**rules) as db:
        for task, label in labels.items():
            gold.set_gold(db, task, label)
    return len(labels)


def export_labels(folder: str | Path, what: str = "answers") -> str:
    """CSV of the `answers` that count, with who gave them, or of the `labels` or the `gold`."""
    study = Study(folder)
    with database.transaction(study.folder, write=False) as db:
        given = database.counted_answers(db) if what == "answers" else db.execute(_EXPORTS[what])
        columns = _COLUMNS if what == "answers" else _COLUMNS[1:]
        found = [dict(zip(columns, row, strict=True)) for row in given]
    rows = [
        row | {"case": task.case.id, "question": task.question, "path": task.path}
        for row in found
        if (task := study.tasks.get(row["task"]))
    ]
    if stale := len(found) - len(rows):
        logger.warning("Left out %d rows about images that have since been made again.", stale)
    return to_csv([*columns, "case", "question", "path"], rows)


def write_tasks(folder: str | Path, out: str | Path) -> int:
    """Write the queue's open tasks to `out`/tasks.csv, with images that name no model."""
    study, rows = Study(folder), []
    study.refresh()
    with database.transaction(study.folder, write=False) as db:
        query = "SELECT id, due FROM tasks WHERE due > 0 AND position IS NOT NULL ORDER BY position"
        queue = db.execute(query).fetchall()
    for identifier, due in queue:
        task, image = study.task(identifier), f"images/{identifier}.png"
        picture = read_picture(study.run.file(task.path))
        picture.info.clear()
        write_atomically(Path(out) / image, encode(picture))
        meanings = SEPARATOR.join(text.replace(SEPARATOR, "/") for text in task.options.values())
        cells = identifier, image, task.question, SEPARATOR.join(task.options), meanings, due
        rows.append(dict(zip(_TASK_COLUMNS, cells, strict=True)))
    table = to_csv([*_TASK_COLUMNS, "worker", "label"], rows)
    write_atomically(Path(out) / "tasks.csv", table.encode("utf-8-sig"))
    return len(rows)


def _rows(path: Path, columns: list[str]) -> list[TableRow]:
    if rows := read_table(path, columns):
        return rows
    raise OnesenseError(f"{path} has a header and no labels.")


def _text(row: TableRow, column: str) -> str:
    """Without the apostrophe that our own CSV puts before what looks like a formula."""
    return re.sub(r"^'(?=[=+\-@])", "", row.required(column))


def _ticked(row: TableRow) -> list[str]:
    if not row["label"].strip(f"{SEPARATOR} \t"):
        raise row.error(f"the label is empty. Write {NONE} for no sense, or remove the row")
    parts = [part.strip() for part in _text(row, "label").split(SEPARATOR) if part.strip()]
    if parts[0] in (PENDING, NOT_AGGREGATED):
        raise row.error(f"{parts[0]!r} is the outcome of aggregating, not an answer")
    return parts


def _checked(study: Study, rows: list[TableRow]) -> Iterator[tuple[TableRow, str, str]]:
    named = _task_names(study)
    replaced = {task.id_of() for task in study.tasks.values()} - named.keys()
    for row in rows:
        name, ticked = _text(row, "task"), _ticked(row)
        if name in replaced:
            logger.warning("%s is left out: its image has since been made again.", row.place)
            continue
        if len(tasks := named.get(name, [])) != 1:
            cause = "has several tasks" if tasks else "is no task or image of this run"
            raise row.error(f"{name!r} {cause}. `onesense labels tasks` lists the ids")
        try:
            yield row, tasks[0].id, tasks[0].label(ticked)
        except OnesenseError as error:
            raise row.error(str(error).rstrip(".")) from error


def _task_names(study: Study) -> dict[str, list[Task]]:
    """A task goes by its id, or by its image's `path` or `source` as `onesense export` has them."""
    named = defaultdict(list)
    for identifier, task in study.tasks.items():
        source = task.image.origin.file if task.image.origin else identifier
        for name in {identifier, task.path, source}:
            named[name].append(task)
    return named
