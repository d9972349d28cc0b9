"""Storing results in place of earlier ones: their run's own, or another's on request."""

import json
from collections.abc import Hashable, Sequence
from pathlib import Path

from onesense.core.errors import OnesenseError
from onesense.core.files import digest, slug, write_atomically
from onesense.core.limits import check_limit
from onesense.leaderboard import results
from onesense.leaderboard.results import ImageResult, Result, Submission, parse_submission
from onesense.leaderboard.sources import read_file, result_files

_SETUP = {"benchmark", "benchmark_version", "model", "strategy", "judge", "clarifier", "mode"}
_MEASURED = _SETUP | {"seeds", "cases_digest", "shots", "prompts"}


def row_of_run(result: Result) -> Hashable | None:
    """The same for a result and for that of the same run once it has grown."""
    if not isinstance(result, ImageResult) or not result.run:
        return None
    return result.run, result.model, result.strategy.name, digest(result.judge.model_dump())


def covers(new: ImageResult, old: ImageResult) -> bool:
    """Whether `new` rests on all the work that `old` does."""
    return (
        set(old.seeds) <= set(new.seeds)
        and old.breakdown.keys() <= new.breakdown.keys()
        and old.counts.scored <= new.counts.scored
    )


def file_name(submission: Submission) -> str:
    """The same for a run that has since grown, so that its new file replaces the old."""
    runs = {(r.run, r.model) for r in submission.results if isinstance(r, ImageResult) and r.run}
    subjects: list[object] = [*sorted(runs)] or [
        result.model_dump(include=_MEASURED | {"generator"}) for result in submission.results
    ]
    return f"{slug(submission.subject)}-{digest(subjects, length=8)}.json"


def store(submission: Submission, out: Path, *, replace: bool) -> Path:
    """Write it to a file or into a folder, whose other files lose the results that it outdates."""
    content = f"{submission.model_dump_json(indent=1, exclude_none=True)}\n".encode()
    too_large = "The result file has too many bytes; narrow it with --model"
    check_limit(too_large, len(content), results.FILE_BYTES)
    target = out if out.suffix.lower() == ".json" else out / file_name(submission)
    outdated = {
        path: _outdated(submission.results, path, overwritten=path == target, replace=replace)
        for path in dict.fromkeys([target, *(result_files(out) if target != out else [])])
    }
    write_atomically(target, content)
    for path, positions in outdated.items():
        if positions and path != target:
            _drop_results(path, positions)
    return target


def _outdated(new: Sequence[Result], path: Path, *, overwritten: bool, replace: bool) -> set[int]:
    """The positions of the file's results that go."""
    try:
        earlier = parse_submission(read_file(path)).results
    except OnesenseError as error:
        if overwritten and path.exists():
            cause = f"{path} exists and is no result file. Choose another --out."
            raise OnesenseError(cause) from error
        return set()
    positions = set()
    for index, old in enumerate(earlier):
        is_updated = any(_updates(result, old) for result in new)
        is_same_run = bool(row_of_run(old)) and row_of_run(old) in map(row_of_run, new)
        if is_updated or is_same_run or overwritten or any(_same(r, old, _MEASURED) for r in new):
            positions.add(index)
        if index in positions and not (is_updated or replace):
            name = old.model if isinstance(old, ImageResult) else old.clarifier
            raise OnesenseError(
                f"{path} has a result for {name!r} with work that this copy of the run lacks."
                " Nothing was written. Submit the newer copy, or add --replace."
                if is_same_run
                else f"{path} already has another result for {name!r}. Nothing was written. Add"
                " --replace to replace it, or keep both with another model label or another --out."
            )
    return positions


def _drop_results(path: Path, positions: set[int]) -> None:
    """As plain JSON, so that the other results keep any keys from a later release."""
    content = json.loads(read_file(path))
    content["results"] = [r for index, r in enumerate(content["results"]) if index not in positions]
    if content["results"]:
        write_atomically(path, f"{json.dumps(content, indent=1, ensure_ascii=False)}\n".encode())
    else:
        path.unlink()


def _same(new: Result, old: Result, fields: set[str]) -> bool:
    return new.model_dump(include=fields) == old.model_dump(include=fields)


def _updates(new: Result, old: Result) -> bool:
    """Whether nothing is lost with `old`: its run has gone on, or it says what `new` says."""
    if _same(new, old, _MEASURED | {"generator", "counts", "breakdown", "total", "by_type"}):
        return True
    if not (isinstance(old, ImageResult) and isinstance(new, ImageResult) and covers(new, old)):
        return False
    if old.run:
        return row_of_run(old) == row_of_run(new)
    # A file from release 0.1 does not name its run, so the same work with more done is taken as it.
    return _same(new, old, _SETUP | {"generator"}) and old.counts.scored < new.counts.scored
