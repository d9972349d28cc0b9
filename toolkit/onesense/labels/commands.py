"""The functions behind `onesense audit`, and behind the organiser's `onesense labels` actions."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypedDict

from onesense.core.errors import OnesenseError
from onesense.labels import database, disputes, people
from onesense.labels.aggregation import SEPARATOR
from onesense.labels.audit import draw_audit
from onesense.labels.progress import Progress, progress
from onesense.labels.study import Study


class StratumSize(TypedDict):
    model: str
    strategy: str
    scores: tuple[float, float] | None
    drawn: int
    probability: float
    images: int


class AuditSummary(TypedDict):
    judge: str
    seed: int
    size: int
    strata: list[StratumSize]


def audit(
    folder: str | Path, size: int | None = None, judge: str | None = None, seed: int | None = None
) -> AuditSummary:
    """Draw `size` images for each model and strategy, and make them the annotators' queue.

    Args:
        folder: The run.
        size: 200 at first. A larger one keeps the earlier sample.
        judge: The judge to correct. By default the run's first.
        seed: Chooses the sample.
    """
    study = Study(folder)
    drawn = draw_audit(study.run, size, judge, seed)
    if database.database_path(study.folder).exists():
        study.refresh()
    strata = [
        StratumSize(
            model=s.model,
            strategy=s.strategy,
            scores=s.scores,
            drawn=s.drawn,
            probability=s.probability,
            images=len(s.items),
        )
        for s in drawn.strata
    ]
    return {"judge": drawn.judge, "seed": drawn.seed, "size": drawn.size, "strata": strata}


def set_protocol(folder: str | Path, **rules: Any) -> dict[str, Any]:
    """Change some rules, apply them to the stored answers, and return all of them."""
    return asdict(Study(folder).refresh(**rules))


def invite(folder: str | Path, names: Sequence[str], *, reset: bool = False) -> dict[str, str]:
    with Study(folder).changing() as db:
        return {name: people.invite(db, name, reset=reset) for name in dict.fromkeys(names)}


def block(folder: str | Path, name: str, *, discard: bool = False) -> None:
    with Study(folder).changing() as db:
        name = people.known_as(db, name)
        people.block(db, name, "organiser")
        if discard:  # The answers stay stored, and count again if the person is reinstated.
            db.execute("UPDATE people SET discarded = 1 WHERE name = ?", (name,))


def unblock(folder: str | Path, name: str) -> None:
    with Study(folder).changing() as db:
        people.reinstate(db, people.known_as(db, name))


def settle(folder: str | Path, task: str, label: str | None) -> None:
    """Give the organiser's label to a task that the annotators' answers do not settle.

    None takes that ruling back.
    """
    study = Study(folder)
    if task not in study.tasks:
        raise OnesenseError(
            f"{task!r} is no task. `onesense labels status --json` lists the split."
        )
    with study.changing() as db:
        if label is None:
            disputes.undo_ruling(db, task)
        else:
            disputes.rule(db, task, study.tasks[task].label(label.split(SEPARATOR)))


def status(folder: str | Path) -> Progress:
    with database.transaction(Study(folder).folder, write=False) as db:
        return progress(db)
