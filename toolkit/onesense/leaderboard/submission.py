"""Making a result file from a run or from question scores, and proposing it to a dataset."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from huggingface_hub import HfApi
from pydantic import ValidationError

from onesense.core import limits
from onesense.core.errors import OnesenseError
from onesense.core.hub_errors import explained, require_token
from onesense.core.privacy import NAME_CHARACTERS, public_text
from onesense.leaderboard import results
from onesense.leaderboard.entries import BoardRow
from onesense.leaderboard.from_run import run_results
from onesense.leaderboard.replacing import file_name, store
from onesense.leaderboard.results import QuestionsResult, Result, Submission
from onesense.leaderboard.sources import read_file
from onesense.leaderboard.submitted import submitted_row
from onesense.runs.store import open_run

_QUESTIONS_FORMAT = 1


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
    """Write a validated result file. The same run's earlier results there are updated.

    Args:
        source: A run, the JSON that `onesense questions` prints, or a result file, which is
            checked and left where it is.
        out: A folder, or a file name that ends in .json.
        repo: A dataset on the Hub, on which to open a pull request with the file.
        models: The labels of the run's models to submit. By default all.
        test: Marks the rows as a test, so that they never rank.
        examples: Whether to embed the thumbnails that pass the content screen.
        replace: Allows replacing another run's result for the same model name and measurement.
    """
    source = Path(source)
    found: tuple[Result, ...]
    try:
        if not source.is_file():
            found = tuple(run_results(open_run(source), models, test=test, thumbnails=examples))
        elif models or examples:
            raise OnesenseError("--model and --examples apply to a run, not to a file.")
        elif scores := _question_scores(source, test=test):
            found = (scores,)
        elif test:
            raise OnesenseError("--test cannot change a result file. Submit its run again.")
        else:
            return _propose(source, repo)
    except ValidationError as error:
        raise OnesenseError(f"Cannot submit {source}: {results.first_problem(error)}.") from error
    if not found:
        raise OnesenseError(f"{source} has no scored images. Run `onesense judge {source}`.")
    too_many = "Too many results; narrow them with --model"
    limits.check_limit(too_many, len(found), results.RESULTS_PER_FILE)
    submission = Submission(format=results.FORMAT, onesense=version("onesense"), results=found)
    return _propose(store(submission, Path(out), replace=replace), repo)


def _question_scores(path: Path, *, test: bool) -> QuestionsResult | None:
    try:
        scores = json.loads(read_file(path))
    except (ValueError, RecursionError, OnesenseError):
        return None  # Reading it as a result file names the fault.
    if not isinstance(scores, dict) or "total" not in scores or "results" in scores:
        return None
    if scores.get("format") != _QUESTIONS_FORMAT:
        raise OnesenseError(
            f"These question scores have format {scores.get('format')!r}, not {_QUESTIONS_FORMAT}."
        )
    if isinstance(name := scores.get("clarifier"), str):
        scores["clarifier"] = public_text(name)
    return QuestionsResult.model_validate(scores | {"kind": "questions", "test": test})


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
    try:
        require_token("A pull request")
        with explained(repo, writing=True):
            commit = HfApi().upload_file(
                path_or_fileobj=content,
                path_in_repo=f"results/{file_name(submission)}",
                repo_id=repo,
                repo_type="dataset",
                commit_message=f"Add results: {submission.subject}"[:NAME_CHARACTERS],
                create_pr=True,
            )
    except OnesenseError as error:
        raise OnesenseError(f"{error} The result file is kept: {path}") from error
    return Receipt(path, rows, commit.pr_url)  # None where the dataset has this very file already.
