"""Reading and encoding image files."""

import base64
import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image, ImageCms, ImageOps, PngImagePlugin

from onesense.core import limits
from onesense.core.errors import OnesenseError

# Node editors store whole workflows in a PNG, and Pillow stops at 1 MB for one text.
PngImagePlugin.MAX_TEXT_CHUNK = max(PngImagePlugin.MAX_TEXT_CHUNK, limits.IMAGE_TEXT_BYTES)
_SAVE_AS_PNG = "save it as PNG"


def read_picture(source: Path | IO[bytes], name: str | None = None) -> Image.Image:
    """Decode a whole image as a viewer would show it: upright, in sRGB, on white."""
    name = name or str(source)
    with decoded(source, name) as file:
        with suppress(Exception):  # Tools put any text where EXIF belongs, and viewers ignore it.
            ImageOps.exif_transpose(file, in_place=True)
        return as_viewed(file, name)


@contextmanager
def decoded(source: Path | IO[bytes], name: str) -> Iterator[Image.Image]:
    """The file as it is stored, with its metadata."""
    try:
        if isinstance(source, Path) and source.exists() and not source.is_file():
            raise OSError(0, "it is not a regular file")  # A pipe or a device may never end.
        with Image.open(
            source, formats=["PNG", "JPEG", "WEBP", "AVIF", "BMP", "GIF", "TIFF"]
        ) as file:
            pixels = file.width * file.height
            limits.check_limit(f"{name} has too many pixels", pixels, limits.IMAGE_PIXELS)
            file.load()
            yield file
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        cause = "it is damaged or not an image"
        if isinstance(error, OSError) and error.strerror:
            cause = error.strerror
        elif "Too much memory used in text" in str(error) or "data too large" in str(error):
            cause = f"its metadata is past the limit of {limits.IMAGE_TEXT_BYTES:,} bytes"
        elif name.lower().endswith((".tif", ".tiff")):
            cause = f"it is damaged, or a TIFF of floating-point colour or the like; {_SAVE_AS_PNG}"
        if isinstance(error, Image.DecompressionBombError):
            cause = f"it is past the limit of {limits.IMAGE_PIXELS:,} pixels"
        raise OnesenseError(f"Cannot read the image {name}: {cause}.") from error


def as_viewed(picture: Image.Image, name: str = "the image") -> Image.Image:
    profile = picture.info.get("icc_profile")
    if picture.mode.startswith(("I", "F")):  # Converting would clip its levels at 255.
        picture = _in_eight_bits(picture, name)
    layer = picture.convert("RGBA")
    if profile and (colours := _in_srgb(picture, profile)):
        layer = Image.merge("RGBA", (*colours.split(), layer.getchannel("A")))
    return Image.alpha_composite(Image.new("RGBA", picture.size, "white"), layer).convert("RGB")


def _in_srgb(picture: Image.Image, profile: bytes) -> Image.Image | None:
    """None where the profile is damaged or for other channels. Viewers ignore it then."""
    mode = "CMYK" if picture.mode == "CMYK" else "L" if profile[16:20] == b"GRAY" else "RGB"
    stored = picture if picture.mode == mode else picture.convert("RGBA").convert(mode)
    try:
        target = ImageCms.createProfile("sRGB")
        return ImageCms.profileToProfile(stored, io.BytesIO(profile), target, outputMode="RGB")
    except (ImageCms.PyCMSError, OSError, TypeError):
        return None


def _in_eight_bits(picture: Image.Image, name: str) -> Image.Image:
    levels = np.asarray(picture)
    if picture.mode.startswith("I;16"):
        return Image.fromarray((levels >> 8).astype(np.uint8))
    if picture.mode == "F" and ((levels >= 0) & (levels <= 1)).all():
        return Image.fromarray(np.rint(levels * 255).astype(np.uint8))
    kind = (
        "floating-point levels outside 0 to 1" if picture.mode == "F" else "32-bit or signed levels"
    )
    raise OnesenseError(
        f"Cannot read {name}: nothing says which of its {kind} is white; {_SAVE_AS_PNG}."
    )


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
