"""Reading and encoding image files."""

import base64
import io
from pathlib import Path
from typing import IO

from PIL import Image, ImageOps

from onesense.core import limits
from onesense.core.errors import OnesenseError


def read_picture(source: Path | IO[bytes], name: str | None = None) -> Image.Image:
    """Decode a whole image as a viewer would show it: upright, in RGB, on white."""
    name = name or str(source)
    try:
        with Image.open(
            source, formats=["PNG", "JPEG", "WEBP", "AVIF", "BMP", "GIF", "TIFF"]
        ) as file:
            pixels = file.width * file.height
            limits.check_limit(f"{name} has too many pixels", pixels, limits.IMAGE_PIXELS)
            picture = ImageOps.exif_transpose(file)
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        cause = "it is damaged or not an image"
        if isinstance(error, OSError) and error.strerror:
            cause = error.strerror
        elif isinstance(error, Image.DecompressionBombError):
            cause = f"it is past the limit of {limits.IMAGE_PIXELS:,} pixels"
        raise OnesenseError(f"Cannot read the image {name}: {cause}.") from error
    return as_viewed(picture)


def as_viewed(picture: Image.Image) -> Image.Image:
    if picture.mode == "I;16":  # Converting would clip it to white.
        picture = picture.point(lambda level: level / 256)
    white = Image.new("RGBA", picture.size, "white")
    return Image.alpha_composite(white, picture.convert("RGBA")).convert("RGB")


def is_black(picture: Image.Image) -> bool:
    """What a safety filter or NaN latents leave."""
    return picture.getbbox() is None


def encode(picture: Image.Image, file_format: str = "PNG") -> bytes:
    buffer = io.BytesIO()
    picture.save(buffer, file_format)
    return buffer.getvalue()


def data_url(picture: Image.Image, longest_side: int, file_format: str = "JPEG") -> str:
    small = picture.copy()
    small.thumbnail((longest_side, longest_side))
    content = base64.b64encode(encode(small, file_format)).decode()
    return f"data:image/{file_format.lower()};base64,{content}"
