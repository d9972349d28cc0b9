"""A Space's own files with the package beside them.

A Space installs its requirements before its code is there, so it cannot `pip install` itself.
"""

import re
import shutil
from collections.abc import Iterator
from importlib.metadata import distribution
from pathlib import Path

import onesense
from onesense.core.errors import OnesenseError
from onesense.core.files import write_atomically
from onesense.datasets.layout import CARD
from onesense.publishing.payload import Card, Content, Payload, file_within

_PACKAGE = Path(onesense.__file__).parent
_PACKAGE_FILE = re.compile(r"onesense(-[^/]+\.dist-info)?/.+")
_PACKAGE_MARK = "onesense/__init__.pyi"
_INSTALLER = b"onesense publish\n"


def space_payload(folder: Path, card: Card) -> Payload:
    needed = (CARD, str(card.get("app_file", "app.py")), "requirements.txt")
    names = list(_visible_files(folder))
    if missing := [name for name in needed if name not in names]:
        raise OnesenseError(f"The Space {folder} has no {missing[0]}.")
    # Only these may be links to the project's top level, which is itself laid out as a Space.
    project = folder.resolve().parent.parent
    files = {name: file_within(folder, name, project if name in needed else None) for name in names}
    is_staged = _PACKAGE_MARK in files
    return Payload(
        kind="Space",
        files=files if is_staged else _package_files() | files,
        is_earlier=lambda _, names: _PACKAGE_MARK in names,
        is_ours=lambda file: bool(_PACKAGE_FILE.fullmatch(file.path)),
        sdk="gradio",
    )


def _package_files() -> dict[str, Content]:
    """The code and its data, and the metadata from which a run records onesense's version."""
    installed = distribution("onesense")
    record = f"onesense-{installed.version}.dist-info"
    metadata = f"Metadata-Version: 2.1\nName: onesense\nVersion: {installed.version}\n"
    files = {
        f"{record}/INSTALLER": Content(_INSTALLER),
        f"{record}/METADATA": Content(metadata.encode()),
    }
    if licence := installed.read_text("licenses/LICENSE"):
        files[f"{record}/licenses/LICENSE"] = Content(licence.encode())
    names = _visible_files(_PACKAGE)
    return files | {f"onesense/{name}": Content(_PACKAGE / name) for name in names}


def write_space(payload: Payload, out: Path) -> None:
    marks = list(out.glob("onesense-*.dist-info/INSTALLER"))
    is_earlier = any(mark.read_bytes() == _INSTALLER for mark in marks)
    if out.exists() and not is_earlier and (out.is_file() or any(out.iterdir())):
        raise OnesenseError(f"{out} is neither empty nor a staged Space. Choose another folder.")
    for name, content in payload.files.items():
        write_atomically(out / name, content.read())
    for name in set(filter(_PACKAGE_FILE.fullmatch, _visible_files(out))) - payload.files.keys():
        (out / name).unlink()
    for mark in marks:
        if not mark.exists():  # An empty folder would still pass for another version.
            shutil.rmtree(mark.parent)


def _visible_files(folder: Path) -> Iterator[str]:
    """Names below `folder`. Hidden files hold tokens and caches, so they are never looked at."""
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name == "__pycache__":
            continue
        if path.is_dir() and not path.is_symlink():
            yield from (f"{path.name}/{name}" for name in _visible_files(path))
        else:
            yield path.name
