"""Which earlier results a new one takes the place of: its run's own, or another's on request."""

import json
from collections.abc import Hashable, Iterable, Sequence
from pathlib import Path

from onesense.core.errors import OnesenseError
from onesense.core.files import digest, write_atomically
from onesense.leaderboard.results import ImageResult, Result, parse_submission
from onesense.leaderboard.sources import read_file

_SETUP = {"benchmark", "benchmark_version", "model", "strategy", "judge", "clarifier", "mode"}
_EXTENT = {"seeds", "cases_digest", "shots", "prompts"}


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


def outdated_results(
    new: Sequence[Result], target: Path, others: Iterable[Path], *, replace: bool
) -> dict[Path, set[int]]:
    """By file, the positions of the results to drop. All of those in `target` are overwritten."""
    outdated: dict[Path, set[int]] = {}
    for path in dict.fromkeys([target, *others]):
        for index, old in enumerate(_results_in(path, must_parse=path == target)):
            if not any(_updates(result, old) for result in new):
                is_larger = bool(row_of_run(old)) and row_of_run(old) in map(row_of_run, new)
                is_rival = any(_same(result, old, _SETUP | _EXTENT) for result in new)
                if not (is_larger or is_rival or path == target):
                    continue
                if not replace:
                    name = old.model if isinstance(old, ImageResult) else old.clarifier
                    raise OnesenseError(
                        f"{path} has a result for {name!r} with work that this copy of the run"
                        " lacks. Nothing was written. Submit the newer copy, or add --replace."
                        if is_larger
                        else f"{path} already has another result for {name!r}. Nothing was"
                        " written. Add --replace to replace it, or keep both with another model"
                        " label or another --out."
                    )
            if path != target:
                outdated.setdefault(path, set()).add(index)
    return outdated


def drop_results(path: Path, positions: set[int]) -> None:
    """As plain JSON, so that the other results keep any keys from a later release."""
    content = json.loads(read_file(path))
    content["results"] = [r for index, r in enumerate(content["results"]) if index not in positions]
    if content["results"]:
        write_atomically(path, f"{json.dumps(content, indent=1, ensure_ascii=False)}\n".encode())
    else:
        path.unlink()


def _results_in(path: Path, *, must_parse: bool) -> Sequence[Result]:
    try:
        return parse_submission(read_file(path)).results
    except OnesenseError as error:
        if must_parse and path.exists():
            cause = f"{path} exists and is no result file. Choose another --out."
            raise OnesenseError(cause) from error
        return ()


def _same(new: Result, old: Result, fields: set[str]) -> bool:
    return new.model_dump(include=fields) == old.model_dump(include=fields)


def _updates(new: Result, old: Result) -> bool:
    """Whether nothing is lost with `old`: its run has gone on, or it says what `new` says."""
    if _same(new, old, _SETUP | _EXTENT | {"generator", "counts", "breakdown", "total", "by_type"}):
        return True
    if not (isinstance(old, ImageResult) and isinstance(new, ImageResult) and covers(new, old)):
        return False
    if old.run:
        return row_of_run(old) == row_of_run(new)
    # A file from release 0.1 does not name its run, so the same work with more done is taken as it.
    return _same(new, old, _SETUP | {"generator"}) and old.counts.scored < new.counts.scored
