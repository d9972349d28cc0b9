"""Naming, reading and writing files so that any text is safe and no reader sees half a file."""

import hashlib
import json
import os
import re
import unicodedata
import uuid
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter

from onesense.core.errors import OnesenseError

Stored = TypeVar("Stored")
_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt)\d")


def digest(*parts: object, length: int = 16) -> str:
    """A short hash of JSON values that is the same in every process and release."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:length]


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def slug(text: str) -> str:
    """A readable file name. Different texts may share one, so uniqueness must come from a hash."""
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).casefold())
    name = "-".join(words)[:40].rstrip("-") or "unnamed"
    return f"{name}_" if _WINDOWS_DEVICE.fullmatch(name) else name


def read_versioned(path: Path, kind: type[Stored], newest_format: int) -> Stored:
    """A JSON file with a `format` number."""
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] > newest_format:
            raise OnesenseError(f"{path} has format {stored['format']}. Upgrade onesense.")
        return TypeAdapter(kind).validate_python(stored)
    except (ValueError, KeyError, TypeError) as error:
        raise OnesenseError(f"{path} is damaged: {str(error)[:300]}") from error


def write_atomically(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
