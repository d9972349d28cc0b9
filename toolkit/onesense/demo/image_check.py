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

_LIMIT = (
    f"an image within {visitors.UPLOAD_MEGABYTES} MB and {visitors.UPLOAD_MEGAPIXELS} megapixels"
)


@dataclass(frozen=True)
class Check:
    score: Score
    picture: Image.Image


def check_image(
    backend: Backend, file: Path | IO[bytes], prompt: str, avoid: list[str] | None = None
) -> Check:
    things = visitors.checked_list(avoid or [], "things to avoid", "thing to avoid")
    prompt, picture = visitors.checked_prompt(prompt), _read_upload(file)
    return Check(backend.score(picture, prompt, things), picture)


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
