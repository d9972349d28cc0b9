"""Whether a visitor's image passes for its prompt."""

import base64
import io
import re
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from PIL import Image

from onesense.checks import Score
from onesense.core.pictures import read_picture
from onesense.demo import visitors
from onesense.demo.backend import Backend
from onesense.demo.visitors import VisitorError
from onesense.reports.rendering.tiles import Box, boxes_of

_LIMIT = (
    f"an image within {visitors.UPLOAD_MEGABYTES} MB and {visitors.UPLOAD_MEGAPIXELS} megapixels"
)


@dataclass(frozen=True)
class Check:
    score: Score
    picture: Image.Image
    boxes: list[Box]


def check_image(
    backend: Backend, file: Path | IO[bytes], prompt: str, avoid: list[str] | None = None
) -> Check:
    if avoid and (not isinstance(avoid, list) or len(avoid) > visitors.ANSWERS):
        raise VisitorError(f"Give the things to avoid as a list of at most {visitors.ANSWERS}.")
    things = [
        visitors.checked_text(thing, "thing to avoid", visitors.ANSWER_CHARACTERS)
        for thing in avoid or ()
    ]
    prompt, picture = visitors.checked_prompt(prompt), _read_upload(file)
    found = backend.score(picture, prompt, list(filter(None, things)))
    boxes = boxes_of(found.case, set(found.shows), found.regions) if found.case else []
    return Check(found, picture, boxes)


def decoded(text: str) -> IO[bytes]:
    """A file's bytes from base64 or a data URL. Paths and addresses are never opened."""
    try:
        content = base64.b64decode(re.sub(r"^data:[^,]*,|\s", "", text), validate=True)
    except (ValueError, TypeError):
        raise VisitorError("Give the image's file in base64, or as a data URL.") from None
    if len(content) > visitors.UPLOAD_MEGABYTES * 2**20:
        raise VisitorError(f"The file is too large. Give {_LIMIT}.")
    return io.BytesIO(content)


def _read_upload(file: Path | IO[bytes]) -> Image.Image:
    try:
        with Image.open(file) as header:
            if header.width * header.height <= visitors.UPLOAD_MEGAPIXELS * 10**6:
                return read_picture(file)
    except Exception:  # Pillow's readers raise anything, and may name the file's folder.
        raise VisitorError(f"The file is damaged, or is not {_LIMIT}.") from None
    raise VisitorError(f"The file is too large. Give {_LIMIT}.")
