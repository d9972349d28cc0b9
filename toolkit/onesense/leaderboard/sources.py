"""Finding and reading result files, in a folder or in a dataset on the Hub."""

import difflib
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path, PurePosixPath

from huggingface_hub import HfApi

from onesense.core.errors import OnesenseError
from onesense.core.hub_errors import explained
from onesense.leaderboard.results import FILE_BYTES, check_size

_DATASET_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_HUB = "hf://datasets/"
_ALIKE = 0.75
_TIMEOUT_SECONDS = 30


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


def result_readers(source: str | Path) -> dict[str, Callable[[], bytes]]:
    """By its name within `source`, a function that reads each JSON file."""
    if repo := dataset_id(source):
        return _dataset_files(repo)
    source = Path(source)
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
        with explained(repo):
            info = HfApi().dataset_info(repo, files_metadata=True, timeout=_TIMEOUT_SECONDS)
    except OnesenseError as error:
        raise OnesenseError(f"There is no folder {repo}, so the Hub was asked. {error}") from error

    def read(name: str, size: int | None) -> bytes:
        check_size(size or 0)
        with explained(repo):
            file = HfApi().hf_hub_download(repo, name, repo_type="dataset", revision=info.sha)
        return read_file(Path(str(file)))

    files = [file for file in info.siblings or [] if _is_result(file.rfilename)]
    return {file.rfilename: partial(read, file.rfilename, file.size) for file in files}
