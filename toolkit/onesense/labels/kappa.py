"""How far annotators agree with one another."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from statistics import fmean
from typing import Any

from onesense.labels import database
from onesense.labels.aggregation import labels_by_task
from onesense.labels.tasks import Task, tasks_of
from onesense.runs.store import Run
from onesense.stats.metrics import outcomes, shown_readings


def annotator_agreement(run: Run) -> dict[str, Any] | None:
    """Agreement on the tasks with two or more answers, or None for a run without labels.

    `kappa` is Fleiss' kappa on whether each reading is shown. Whole labels are not its categories:
    nobody can give one word's sense to another word's image, so chance would be understated.
    `kappa_duplicate` is on whether an image shows two senses. Either is None where undefined.
    """
    if not database.database_path(run.folder).is_file():
        return None
    with database.transaction(run.folder, write=False) as db:
        answers = database.counted_answers(db)
    tasks = tasks_of(run.rows())
    shared = {k: v for k, v in labels_by_task(answers).items() if len(v) > 1 and k in tasks}
    by_reading, by_duplicate = [], []
    for key, labels in shared.items():
        task = tasks[key]
        by_reading += list(zip(*(task.scores(label).values() for label in labels), strict=True))
        if not task.reading:
            by_duplicate.append([_is_duplicate(task, label) for label in labels])
    return {
        "kappa": fleiss_kappa(by_reading),
        "kappa_duplicate": fleiss_kappa(by_duplicate),
        "exact_agreement": 100 * fmean(map(_pairs_agreeing, shared.values())) if shared else None,
        "images": len({tasks[key].item for key in shared}),
        "tasks": len(shared),
        "answers": sum(map(len, shared.values())),
        "annotators": len({answer.worker for answer in answers if answer.task in shared}),
    }


def fleiss_kappa(ratings: Iterable[Sequence[Hashable]]) -> float | None:
    """Each subject weighs the same, or disputed ones would dominate by drawing more answers."""
    subjects = [given for given in ratings if len(given) > 1]
    shares: dict[Hashable, float] = {}
    for given in subjects:
        for category, count in Counter(given).items():
            shares[category] = shares.get(category, 0) + count / len(given) / len(subjects)
    if len(shares) < 2:
        return None
    by_chance = sum(share**2 for share in shares.values())
    return (fmean(map(_pairs_agreeing, subjects)) - by_chance) / (1 - by_chance)


def _pairs_agreeing(given: Sequence[Hashable]) -> float:
    return sum(n * (n - 1) for n in Counter(given).values()) / (len(given) * (len(given) - 1))


def _is_duplicate(task: Task, label: str) -> bool:
    found = outcomes(task.case, shown_readings(task.scores(label), 0.5), ())
    return any(outcome.hit for outcome in found if outcome.metric == "hdr")
