"""TAB's files, from the authors' repository at a pinned commit or from a local copy."""

import hashlib
import os
from pathlib import Path

import httpx2
from huggingface_hub import constants, get_session

from onesense.core.errors import OnesenseError
from onesense.core.files import write_atomically

COMMIT = "9002bd341d0b69705734297bae3625b2be7f5018"
SOURCE = f"https://raw.githubusercontent.com/Ninarehm/TAB/{COMMIT}/benchmark/data"
SHA256 = {
    "total.csv": "a7a3f97f3e6e1f1b6d66e4956427f8f2a1fa675a8603cc19581afe90c47026e8",
    "complex/complex-corresponding-total.csv": (
        "bea76ccab27a6ffe7c8f057ed20adcbb1f5bb695caf565e5c2b9feea3bd19f51"
    ),
}


def tab_file(name: str) -> Path:
    if local := os.environ.get("ONESENSE_TAB_DIR"):
        path = Path(local) / name
        if not path.is_file():
            raise OnesenseError(f"ONESENSE_TAB_DIR is {local}, which has no {name}.")
        _check(name, path.read_bytes(), str(path))
        return path
    path = Path(constants.HF_ASSETS_CACHE) / "onesense" / "tab" / COMMIT / name
    if not (path.is_file() and _matches(name, path.read_bytes())):
        write_atomically(path, _download(name))
    return path


def _download(name: str) -> bytes:
    url = f"{SOURCE}/{name}"
    try:
        content = get_session().get(url, timeout=30).raise_for_status().content
    except (httpx2.HTTPError, OSError) as error:
        raise OnesenseError(
            f"Cannot download TAB from {url}: {error}. Set ONESENSE_TAB_DIR to a local copy of"
            " that repository's benchmark/data folder."
        ) from error
    _check(name, content, url)
    return content


def _matches(name: str, content: bytes) -> bool:
    return hashlib.sha256(content).hexdigest() == SHA256[name]


def _check(name: str, content: bytes, origin: str) -> None:
    if not _matches(name, content):
        raise OnesenseError(f"{origin} is not TAB's {name} at commit {COMMIT}: its hash differs.")
