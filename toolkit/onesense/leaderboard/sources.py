"""Reading result files from a folder or a dataset. A bad file never stops the others."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

from onesense.core.errors import OnesenseError
from onesense.core.privacy import public_text
from onesense.leaderboard import hub
from onesense.leaderboard.results import FILE_BYTES, Submission, check_size, parse_submission

_DATASET_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")


@dataclass(frozen=True)
class Skipped:
    file: str
    reason: str


def is_dataset(source: str | Path) -> bool:
    """A folder that exists wins over a dataset of the same name."""
    is_id = isinstance(source, str) and _DATASET_ID.fullmatch(source)
    return bool(is_id) and not Path(source).exists()


def read_submissions(source: str | Path) -> Iterator[tuple[str, Submission | Skipped]]:
    """Every JSON file's name within `source`, with its content or why it cannot be used."""
    files = _dataset_files(str(source)) if is_dataset(source) else _local_files(Path(source))
    for name, read in sorted(files.items()):
        shown = public_text(name)
        try:
            yield shown, parse_submission(read())
        except OnesenseError as error:
            yield shown, Skipped(shown, str(error))


def read_file(path: Path) -> bytes:
    try:
        if not path.is_file():
            raise OnesenseError("It is not a file.")
        check_size(path.stat().st_size)
        with path.open("rb") as file:
            return file.read(FILE_BYTES + 1)
    except OSError as error:
        raise OnesenseError(f"Cannot read the file: {error.strerror}.") from error


def _is_result(name: str) -> bool:
    path = PurePosixPath(name)
    return path.suffix.lower() == ".json" and not any(part[0] == "." for part in path.parts)


def _local_files(source: Path) -> dict[str, Callable[[], bytes]]:
    if source.is_file():
        return {source.name: partial(read_file, source)}
    if not source.is_dir():
        raise OnesenseError(f"{source} is neither a folder nor a dataset id such as owner/name.")
    paths = {path.relative_to(source).as_posix(): path for path in source.rglob("*")}
    return {
        name: partial(read_file, path)
        for name, path in paths.items()
        if _is_result(name) and not path.is_dir()
    }


def _dataset_files(repo: str) -> dict[str, Callable[[], bytes]]:
    commit, sizes = hub.list_dataset(repo)

    def read(name: str) -> bytes:
        check_size(sizes[name])
        return read_file(hub.download(repo, name, commit))

    return {name: partial(read, name) for name in sizes if _is_result(name)}
