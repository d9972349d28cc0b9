"""Making a result file from a run or from question scores, and proposing it to a dataset."""

import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from pydantic import ValidationError

from onesense.core import limits
from onesense.core.errors import ModelUnavailableError, OnesenseError, unknown
from onesense.core.files import digest, slug, write_atomically
from onesense.core.privacy import NAME_CHARACTERS, public_text
from onesense.core.runtime import Runtime
from onesense.leaderboard import hub, results
from onesense.leaderboard.entries import BoardRow
from onesense.leaderboard.examples import ImageCheck
from onesense.leaderboard.from_run import check_benchmark, run_results
from onesense.leaderboard.replacing import drop_results, outdated_results
from onesense.leaderboard.results import ImageResult, QuestionsResult, Submission
from onesense.leaderboard.sources import read_file, result_files
from onesense.leaderboard.submitted import submitted_row
from onesense.models import screening
from onesense.runs.store import open_run

logger = logging.getLogger(__name__)

_QUESTIONS_FORMAT = 1
# What is measured, apart from how far the work has come.
_SUBJECT = {"benchmark", "benchmark_version", "model", "generator", "strategy", "judge", "seeds"}
_SUBJECT |= {"cases_digest", "clarifier", "mode", "shots", "prompts"}


@dataclass(frozen=True)
class Receipt:
    """The file, its rows as the board will show them, and the pull request's address."""

    path: Path
    rows: tuple[BoardRow, ...]
    pull_request: str | None = None


def submit(
    source: str | Path,
    out: str | Path = "results",
    *,
    repo: str | None = None,
    models: Sequence[str] = (),
    test: bool = False,
    examples: bool = False,
    replace: bool = False,
) -> Receipt:
    """Write a validated result file, and open a pull request with it on `repo` if given.

    `source` is a run, the JSON that `onesense questions` prints, or a result file, which is
    checked and left where it is. `out` is a folder, or a file name that ends in .json.

    A run's earlier results there are updated. Another run's, under the same model name and
    measured in the same way, are replaced only with `replace`.
    """
    source = Path(source)
    found: Sequence[ImageResult | QuestionsResult]
    try:
        if not source.is_file():
            found = _from_run(source, models, test=test, examples=examples)
        elif models or examples:
            raise OnesenseError("--model and --examples apply to a run, not to a file.")
        elif scores := _question_scores(source):
            found = [_from_questions(scores, test=test)]
        elif test:
            raise OnesenseError("--test cannot change a result file. Submit its run again.")
        else:
            return _propose(source, repo)
        limits.check_limit(
            "Too many results; narrow them with --model", len(found), results.RESULTS_PER_FILE
        )
        submission = Submission(
            format=results.FORMAT, onesense=version("onesense"), results=tuple(found)
        )
    except ValidationError as error:
        raise OnesenseError(f"Cannot submit {source}: {results.first_problem(error)}.") from error
    content = f"{submission.model_dump_json(indent=1, exclude_none=True)}\n".encode()
    limits.check_limit(
        "The result file has too many bytes; narrow it with --model",
        len(content),
        results.FILE_BYTES,
    )
    names_file = Path(out).suffix.lower() == ".json"
    path = Path(out) if names_file else Path(out) / _file_name(submission)
    others = [] if names_file else result_files(Path(out))
    outdated = outdated_results(submission.results, path, others, replace=replace)
    write_atomically(path, content)
    for file, positions in outdated.items():
        drop_results(file, positions)
    return _propose(path, repo)


def _from_run(
    folder: Path, models: Sequence[str], *, test: bool, examples: bool
) -> list[ImageResult]:
    run = open_run(folder)
    check_benchmark(run)
    for label in models:
        if label not in run.spec.models:
            raise unknown("model label", label, run.spec.models)
    may_show = _screen() if examples else None
    found = list(run_results(run, models or list(run.spec.models), test=test, may_show=may_show))
    if not found:
        raise OnesenseError(f"{folder} has no scored images. Run `onesense judge {folder}`.")
    return found


def _screen() -> ImageCheck | None:
    try:
        screen = screening.load_screen(None, Runtime())
    except ModelUnavailableError as error:
        logger.warning("The examples get no thumbnails without the content screen. %s", error)
        return None
    return lambda picture: screen.flags(picture) is None


def _question_scores(path: Path) -> dict[str, object] | None:
    try:
        content = json.loads(read_file(path))
    except (ValueError, RecursionError, OnesenseError):
        return None  # Reading it as a result file names the fault.
    is_scores = isinstance(content, dict) and "total" in content and "results" not in content
    return content if is_scores else None


def _from_questions(scores: dict[str, object], *, test: bool) -> QuestionsResult:
    if scores.get("format") != _QUESTIONS_FORMAT:
        raise OnesenseError(
            f"These question scores have format {scores.get('format')!r}, not {_QUESTIONS_FORMAT}."
        )
    if isinstance(name := scores.get("clarifier"), str):
        scores = scores | {"clarifier": public_text(name)}
    return QuestionsResult.model_validate(scores | {"kind": "questions", "test": test})


def _subject_name(submission: Submission) -> str:
    first = submission.results[0]
    if isinstance(first, QuestionsResult):
        return f"questions {first.clarifier}"
    return f"{first.benchmark} {first.model}"


def _file_name(submission: Submission) -> str:
    """The same for a run that has since grown, so that its new file replaces the old."""
    runs = {(r.run, r.model) for r in submission.results if isinstance(r, ImageResult) and r.run}
    subjects: list[object] = [*sorted(runs)] or [
        result.model_dump(include=_SUBJECT) for result in submission.results
    ]
    return f"{slug(_subject_name(submission))}-{digest(subjects, length=8)}.json"


def _propose(path: Path, repo: str | None) -> Receipt:
    """Reads the file back as the board will, so that nothing it would skip is ever sent."""
    try:
        content = read_file(path)
        submission = results.parse_submission(content)
    except OnesenseError as error:
        raise OnesenseError(f"{path}: {error}") from error
    rows = tuple(submitted_row(result, path.name) for result in submission.results)
    if repo is None:
        return Receipt(path, rows)
    title = f"Add results: {_subject_name(submission)}"[:NAME_CHARACTERS]
    try:
        address = hub.open_pull_request(repo, _file_name(submission), content, title)
    except OnesenseError as error:
        raise OnesenseError(f"{error} The result file is kept: {path}") from error
    return Receipt(path, rows, address)
