"""Deciding which images may enter a dataset, and with nothing but their pixels."""

import hashlib
import inspect
import io
import logging
import sqlite3
import struct
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from huggingface_hub import constants

from onesense.core import limits
from onesense.core.errors import OnesenseError
from onesense.core.files import checksum, digest
from onesense.core.pictures import encode, read_picture
from onesense.core.privacy import public_text
from onesense.core.runtime import Runtime
from onesense.datasets.combined_runs import Candidate
from onesense.datasets.schema import Checkpoint, ImageRow, MethodRow, Part, Withheld
from onesense.datasets.streaming import scratch_database
from onesense.models import screening
from onesense.models.screening import Screen
from onesense.models.weights import pin

logger = logging.getLogger(__name__)
_FILE_BYTES = 4 * limits.IMAGE_PIXELS
_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_EIGHT_BIT_GREY_OR_RGB = (b"\x08\x00", b"\x08\x02")
_TABLE = "CREATE TABLE IF NOT EXISTS findings (screen, image, category, UNIQUE(screen, image))"


class _UnscreenedError(Exception):
    """One image could not be screened. A screen that will not load is an error of its own."""


class Screener:
    """A screen that is loaded on first need, and sees no image twice."""

    def __init__(
        self, screen: str | Screen | None, categories: Sequence[str], runtime: Runtime
    ) -> None:
        self._categories, self._runtime = tuple(categories), runtime
        if screen is None or isinstance(screen, str):
            weights = pin(screen or screening.DEFAULT_SCREEN)
            self._name = "@".join(filter(None, (weights.name, weights.hub_revision)))
            public = Checkpoint.of(weights)
            self.method = MethodRow(
                role="screen",
                name=public.name,
                kind="model",
                models=(Part("weights", f"{public.name}@{public.revision}"),),
                settings=tuple(Part("category", public_text(name)) for name in categories),
            )
            # The captions and margins in the screen's source decide as much as its weights do.
            rules = inspect.getsource(screening)
            self._identity = digest(weights.identity(), self._categories, rules)
            # In the user's cache and not in the run, whose maker could have written anything there.
            self._findings = _findings(Path(constants.HF_ASSETS_CACHE, "onesense/screening.sqlite"))
        else:  # Nothing tells one such object from another, so its findings last for one build.
            self._screen = screen
            self.method = MethodRow(role="screen", name="custom", kind="custom")
            self._identity, self._findings = "", _findings(None)

    def close(self) -> None:
        self._findings.close()

    @cached_property
    def _screen(self) -> Screen:
        return screening.load_screen(self._name, self._runtime, self._categories or None)

    def flags(self, content: bytes, name: str) -> str | None:
        key = self._identity, hashlib.sha256(content).digest()
        with suppress(sqlite3.Error):  # A cache that is busy or full only costs time.
            query = "SELECT category FROM findings WHERE screen = ? AND image = ?"
            if known := self._findings.execute(query, key).fetchone():
                return known[0]
        screen = self._screen
        try:
            category = screen.flags(read_picture(io.BytesIO(content), name))
        except OnesenseError as error:
            raise _UnscreenedError(error) from error
        except Exception as error:  # Models raise anything, and none of it lets an image pass.
            raise _UnscreenedError(f"The screen failed on {name}: {error}") from error
        with suppress(sqlite3.Error), self._findings:
            self._findings.execute("REPLACE INTO findings VALUES (?, ?, ?)", (*key, category))
        return category


def admit(candidate: Candidate, screener: Screener | None) -> tuple[ImageRow, bytes | None]:
    """The row as it is published, and its image unless that is withheld."""

    def withheld(reason: Withheld, category: str | None = None) -> tuple[ImageRow, None]:
        return replace(candidate.row, withheld=reason, withheld_for=category), None

    if candidate.flags:
        return withheld("flagged-prompt", ", ".join(candidate.flags))
    if screener is None:
        return withheld("left-out")
    if candidate.external or not candidate.file:
        return withheld("external")
    try:
        # Read once: the bytes that are screened are the bytes that are embedded.
        content = _content(candidate.file, candidate.checksum)
        category = screener.flags(content, str(candidate.file))
    except _UnscreenedError as error:
        logger.warning("Withheld: %s", error)
        return withheld("unscreened")
    if category is not None:
        return withheld("flagged-image", public_text(category))
    return candidate.row, content


def _content(file: Path, recorded: str | None) -> bytes:
    try:
        if not file.is_file():
            raise OnesenseError(f"{file} is missing.")
        limits.check_limit(f"{file} has too many bytes", file.stat().st_size, _FILE_BYTES)
        content = file.read_bytes()
        if recorded not in (None, checksum(content)):
            logger.warning("%s has changed since it was stored. See `onesense verify`.", file)
        return plain_png(content, str(file))
    except (OnesenseError, OSError) as error:
        raise _UnscreenedError(error) from error


def plain_png(content: bytes, name: str) -> bytes:
    """What a run writes is kept as it is, and anything else is drawn anew as a viewer sees it.

    Metadata can hold paths and names. Further frames, and pixels behind transparency, would pass
    the screen unseen.
    """
    return content if _is_plain(content) else encode(read_picture(io.BytesIO(content), name))


def _is_plain(content: bytes) -> bool:
    if not content.startswith(_SIGNATURE) or content[24:26] not in _EIGHT_BIT_GREY_OR_RGB:
        return False
    start, kind = len(_SIGNATURE), b"IHDR"
    while kind in (b"IHDR", b"IDAT") and start + 8 <= len(content):
        length, kind = struct.unpack_from(">I4s", content, start)
        start += length + 12
    return kind == b"IEND" and start == len(content)


def _findings(file: Path | None) -> sqlite3.Connection:
    """What screens have found. Without a file, it lasts until it is closed."""
    if file:
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            return sqlite3.connect(file, timeout=1).execute(_TABLE).connection
        except (OSError, sqlite3.Error) as error:
            logger.warning("Cannot use %s (%s), so every image is screened anew.", file, error)
    return scratch_database().execute(_TABLE).connection
