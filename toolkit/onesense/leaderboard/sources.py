"""Reading result files from a folder or a dataset. A bad file never stops the others."""

import difflib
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
_HUB = "hf://datasets/"
_ALIKE = 0.75


@dataclass(frozen=True)
class Skipped:
    file: str
    reason: str


def dataset_id(source: str | Path) -> str | None:
    """None for a path, which owner/name is too where it ends in .json or `owner` is a folder."""
    if not isinstance(source, str):
        return None
    if source.startswith(_HUB):
        return source.removeprefix(_HUB)
    is_path = source.lower().endswith(".json") or Path(source).parent.is_dir()
    return source if _DATASET_ID.fullmatch(source) and not (is_path or _meant(source)) else None


def _meant(missing: str | Path) -> Path | None:
    """The existing path that this one misspells."""
    found = Path()
    for part in Path(missing).parts:
        if not (found / part).exists():
            names = [path.name for path in found.glob("*")]
            if not (nearest := difflib.get_close_matches(part, names, 1, _ALIKE)):
                return None
            part = nearest[0]
        found /= part
    return found


def read_submissions(source: str | Path) -> Iterator[tuple[str, Submission | Skipped]]:
    """Every JSON file's name within `source`, with its content or why it cannot be used."""
    repo = dataset_id(source)
    files = _dataset_files(repo) if repo else _local_files(Path(source))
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
        hint = f" Did you mean {meant}?" if (meant := _meant(source)) else ""
        raise OnesenseError(
            f"{source} is neither a folder nor a file.{hint} For a dataset on the Hub, write"
            f" {_HUB}OWNER/NAME."
        )
    return {p.relative_to(source).as_posix(): partial(read_file, p) for p in result_files(source)}


def result_files(folder: Path) -> list[Path]:
    paths = sorted(folder.rglob("*"))
    return [p for p in paths if _is_result(p.relative_to(folder).as_posix()) and not p.is_dir()]


def _dataset_files(repo: str) -> dict[str, Callable[[], bytes]]:
    try:
        commit, sizes = hub.list_dataset(repo)
    except OnesenseError as error:
        raise OnesenseError(f"There is no folder {repo}, so the Hub was asked. {error}") from error

    def read(name: str) -> bytes:
        check_size(sizes[name])
        return read_file(hub.download(repo, name, commit))

    return {name: partial(read, name) for name in sizes if _is_result(name)}
