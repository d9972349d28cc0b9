"""The third stage: each judge scores each image against its case's readings."""

import logging
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from PIL import Image

from onesense.core.background import ahead
from onesense.core.errors import ItemError, OnesenseError
from onesense.core.fallbacks import collecting_fallbacks
from onesense.core.nouns import Reading, Verdict
from onesense.core.pictures import read_picture
from onesense.core.plugins import JUDGES
from onesense.core.progress import batches, work_through
from onesense.core.runtime import Runtime
from onesense.judges import Assessment, Judge, answers_questions, batch_size, load_judge
from onesense.models.cache import ModelCache
from onesense.runs.identity import Part, dropped_by, refuse_other_drops
from onesense.runs.plan import share_of
from onesense.runs.rechecking import admit
from onesense.runs.stages.supervision import Supervisor
from onesense.runs.store import Row, Run

logger = logging.getLogger(__name__)
_ASKED = "asked by the clarifier"
# A row with its picture, or with why that cannot be read.
Opened = tuple[Row, Image.Image | str]


def judge_images(
    run: Run, runtime: Runtime, judges: Sequence[str], kept: ModelCache | None = None
) -> None:
    is_mine, made = share_of(run.spec, runtime.process), [row for row in run.rows() if row.path]
    rows = [row for row in made if is_mine(row.case, row.prompt.seed)]
    answered = _answered_questions(rows)
    for label in judges:
        part, spec = Part("judge", label), run.spec.judges[label]
        has_worked = any(row.scores(label) for row in made)
        supervisor = Supervisor(part, runtime, spec.kind not in JUDGES.built_in, has_worked)
        asked = answered if any(answered.values()) and answers_questions(spec) else {}
        due: dict[tuple[str | None, str], Row] = {}
        for row in sorted(rows, key=lambda row: label in row.verdicts):  # Second tries go last.
            questions = asked.get((row.case.id, row.prompt.seed), [])
            if _needs_verdict(row, label, questions, supervisor.retries_failures):
                extra = tuple(Reading(q, "stated", _ASKED, q, q, q) for q in questions)
                case = replace(row.case, readings=row.case.readings + extra) if extra else row.case
                due[row.path, case.id] = replace(row, case=case)
        if due:
            admit(run, part, runtime)
            load, chosen = partial(load_judge, spec, runtime), list(due.values())
            judge_with(run, label, supervisor.load(load, kept), chosen, runtime, supervisor)


def _needs_verdict(row: Row, label: str, questions: Sequence[str], retry: bool) -> bool:
    assert row.image
    if not (verdict := row.verdicts.get(label)):
        return True
    if verdict.error:  # A file that could not be read then may have been made again since.
        return retry or verdict.checksum != row.image.checksum
    return bool(set(questions) - verdict.asked.keys())


def _answered_questions(rows: Sequence[Row]) -> dict[tuple[str, int], list[str]]:
    """The yes/no questions of each case and seed. Raw images get them too, as the baseline."""
    questions: dict[tuple[str, int], set[str]] = defaultdict(set)
    for row in rows:
        answered = (turn.question for turn in row.prompt.dialogue if turn.yes is not None)
        questions[row.case.id, row.prompt.seed].update(answered)
    return {key: sorted(found) for key, found in questions.items()}


def judge_with(
    run: Run,
    label: str,
    judge: Judge,
    rows: Sequence[Row],
    runtime: Runtime,
    supervisor: Supervisor | None = None,
) -> None:
    supervisor = supervisor or Supervisor(Part("judge", label), runtime)
    weights = run.spec.judges[label].weights
    remote = bool(weights and weights.url)
    size = batch_size(judge, runtime)
    work = batches(rows, lambda row: row.case, 1 if remote else size)
    opened = ahead(lambda batch: [(row, _picture(run, row)) for row in batch], work)

    def score(batch: list[Opened]) -> list[Assessment]:
        if unreadable := [cause for _, cause in batch if isinstance(cause, str)]:
            raise ItemError(unreadable[0])
        found = judge.assess(batch[0][0].case, [p for _, p in batch if not isinstance(p, str)])
        if not all(math.isfinite(s) for one in found for s in one.scores.values()):
            raise ItemError("the judge gave a score that is not a number")
        return found

    def assess(batch: list[Opened]) -> list[Verdict]:
        with collecting_fallbacks() as noted:
            found = supervisor.attempt(score, batch)
        return [_verdict(label, *pair, sorted(noted)) for pair in zip(batch, found, strict=True)]

    drops = dropped_by(v for v in run.verdicts if v.judge == label) if remote else []
    with run.verdicts.appending() as append:
        title = f"Judging with {label}"
        for verdict in work_through(title, opened, len(rows), assess, runtime, remote=remote):
            run.confirm_settings()
            refuse_other_drops(supervisor.part, drops, dropped_by([verdict]))
            append(verdict)
            if verdict.checksum:  # An unreadable file is not the judge's fault.
                supervisor.count(verdict.error)


def _picture(run: Run, row: Row) -> Image.Image | str:
    try:
        return read_picture(run.file(str(row.path)), row.path)
    except OnesenseError as error:
        return f"{error} `onesense verify` queues it to be made again."


def _verdict(label: str, opened: Opened, found: Assessment | str, noted: list[str]) -> Verdict:
    if isinstance(found, str):
        logger.warning("Unscored: %s", found)
        found = Assessment(error=found)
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
        regions=found.regions,
        warnings=(*found.warnings, *noted),
    )
