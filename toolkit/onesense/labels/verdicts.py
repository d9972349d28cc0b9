"""Entering people's labels in a run as the verdicts of one more judge.

They have one file in the run's verdict log. It is derived from the database and written only
under its lock, and it is replaced whole when a label is withdrawn, which appending cannot express.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import TypeAdapter

from onesense.core.files import write_atomically
from onesense.core.nouns import Verdict
from onesense.judges import JudgeSpec
from onesense.labels.aggregation import DISPUTED, NOT_AGGREGATED, PENDING
from onesense.labels.tasks import Task
from onesense.runs.store import open_run

HUMAN = "human"
_JUDGE = JudgeSpec(HUMAN, None, {"threshold": 0.5})
_ADAPTER = TypeAdapter(Verdict)


def verdict_of(labelled: Sequence[tuple[Task, str]]) -> Verdict | None:
    """The verdict from all of an image's tasks, or None while one awaits its first answers.

    An image that people disagree on is unscored, so that a report can bound what it may hide.
    """
    first, labels = labelled[0][0], {label for _, label in labelled}
    if PENDING in labels:
        return None
    verdict = Verdict(*first.item, HUMAN, checksum=first.image.checksum)
    if unsettled := labels & {DISPUTED, NOT_AGGREGATED}:
        return replace(verdict, error=max(unsettled))
    scores = {r: score for task, label in labelled for r, score in task.scores(label).items()}
    return replace(verdict, scores=scores)


def replace_verdicts(folder: Path, verdicts: Sequence[Verdict]) -> None:
    if verdicts:
        write_atomically(_file(folder), b"".join(map(_line, verdicts)))
    else:
        _file(folder).unlink(missing_ok=True)
    # Opened afresh: another command may have added to the spec while people were labelling.
    run = open_run(folder)
    if bool(verdicts) != (HUMAN in run.spec.judges):
        others = {label: judge for label, judge in run.spec.judges.items() if label != HUMAN}
        run.save_spec(replace(run.spec, judges=others | ({HUMAN: _JUDGE} if verdicts else {})))


def add_verdict(folder: Path, verdict: Verdict) -> None:
    if not _file(folder).exists():
        replace_verdicts(folder, [verdict])
        return
    with _file(folder).open("ab") as file:
        file.write(_line(verdict))


def _file(folder: Path) -> Path:
    return folder / "records" / "verdicts" / f"{HUMAN}.jsonl"


def _line(verdict: Verdict) -> bytes:
    return _ADAPTER.dump_json(verdict, exclude_defaults=True) + b"\n"
