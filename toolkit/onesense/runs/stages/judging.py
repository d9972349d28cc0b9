"""The third stage: each judge scores each image against its case's readings."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from PIL import Image

from onesense.core.background import ahead
from onesense.core.errors import ItemError, OnesenseError
from onesense.core.nouns import Reading, Verdict
from onesense.core.pictures import read_picture
from onesense.core.progress import batches, work_through
from onesense.core.runtime import Runtime
from onesense.judges import Assessment, Judge, answers_questions, load_judge
from onesense.runs.plan import is_due, share_of
from onesense.runs.store import Row, Run

logger = logging.getLogger(__name__)
_ASKED = "asked by the clarifier"
# A row with its picture, or with why that cannot be read.
Opened = tuple[Row, Image.Image | str]


def judge_images(run: Run, runtime: Runtime, judges: Sequence[str]) -> None:
    is_mine = share_of(run.spec, runtime.process)
    rows = [row for row in run.rows() if row.path and is_mine(row.case, row.prompt.seed)]
    for label in judges:
        spec = run.spec.judges[label]
        asked = _answered_questions(rows) if answers_questions(spec) else {}
        due: dict[tuple[str | None, str], Row] = {}
        for row in rows:
            questions = asked.get((row.case.id, row.prompt.seed), [])
            if _needs_verdict(row, label, questions, runtime):
                extra = tuple(Reading(q, "stated", _ASKED, q, q, q) for q in questions)
                case = replace(row.case, readings=row.case.readings + extra) if extra else row.case
                due[row.path, case.id] = replace(row, case=case)
        if due:
            judge_with(run, label, load_judge(spec, runtime), list(due.values()), runtime)


def _needs_verdict(row: Row, label: str, questions: Sequence[str], runtime: Runtime) -> bool:
    assert row.image
    verdict = row.verdicts.get(label)
    if verdict and verdict.error and verdict.checksum != row.image.checksum:
        return True  # The file could not be read then, and may have been made again since.
    lacks_answers = verdict and not verdict.error and set(questions) - verdict.asked.keys()
    return bool(lacks_answers) or is_due(verdict, runtime)


def _answered_questions(rows: Sequence[Row]) -> dict[tuple[str, int], list[str]]:
    """The yes/no questions of each case and seed. Raw images get them too, as the baseline."""
    questions: dict[tuple[str, int], set[str]] = defaultdict(set)
    for row in rows:
        answered = (turn.question for turn in row.prompt.dialogue if turn.yes is not None)
        questions[row.case.id, row.prompt.seed].update(answered)
    return {key: sorted(found) for key, found in questions.items()}


def judge_with(run: Run, label: str, judge: Judge, rows: Sequence[Row], runtime: Runtime) -> None:
    weights = run.spec.judges[label].weights
    remote = bool(weights and weights.url)
    work = batches(rows, lambda row: row.case, 1 if remote else runtime.batch_size)
    opened = ahead(lambda batch: [(row, _picture(run, row)) for row in batch], work)

    def assess(batch: list[Opened]) -> list[Verdict]:
        found = _assess(judge, batch)
        return [_verdict(label, *pair) for pair in zip(batch, found, strict=True)]

    with run.verdicts.appending() as append:
        title = f"Judging with {label}"
        for verdict in work_through(title, opened, len(rows), assess, runtime, remote=remote):
            run.confirm_settings()
            append(verdict)


def _picture(run: Run, row: Row) -> Image.Image | str:
    try:
        return read_picture(run.file(str(row.path)), row.path)
    except OnesenseError as error:
        return f"{error} `onesense verify` queues it to be made again."


def _assess(judge: Judge, batch: list[Opened]) -> list[Assessment]:
    try:
        if unreadable := [cause for _, cause in batch if isinstance(cause, str)]:
            raise ItemError(unreadable[0])
        return judge.assess(batch[0][0].case, [p for _, p in batch if not isinstance(p, str)])
    except ItemError as error:
        if len(batch) > 1:  # One bad image must not cost its batch.
            return [_assess(judge, [opened])[0] for opened in batch]
        logger.warning("Unscored: %s", error)
        return [Assessment(error=str(error))]


def _verdict(label: str, opened: Opened, found: Assessment) -> Verdict:
    row, picture = opened
    assert row.image
    scores = {reading: round(score, 6) for reading, score in found.scores.items()}
    extra = [reading.id for reading in row.case.readings if reading.group == _ASKED]
    asked = {question: scores.pop(question) for question in extra if question in scores}
    return Verdict(
        row.image.id,
        row.case.id,
        label,
        scores,
        found.raw,
        found.error,
        asked,
        cut_short=found.cut_short,
        checksum=None if isinstance(picture, str) else row.image.checksum,
    )
