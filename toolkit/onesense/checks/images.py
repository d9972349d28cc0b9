"""Images as programs hold them: PIL images, files, arrays and tensors."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from onesense.core import limits
from onesense.core.errors import OnesenseError
from onesense.core.pictures import as_viewed, read_picture

_CHANNELS = (3, 4, 1)
# Decoders overshoot a little. Much more means another range, such as -1 to 1.
_OVERSHOOT = 0.1


def each_image(images: Any) -> list[Any]:
    """One image or several, as a list."""
    if hasattr(images, "shape") and hasattr(images, "dtype") and len(images.shape) > 1:
        return list(images) if len(images.shape) == 4 else [images]
    is_one = isinstance(images, str | bytes | os.PathLike) or not isinstance(images, Iterable)
    return [images] if is_one else list(images)


def as_picture(image: Any, name: str) -> Image.Image:
    if isinstance(image, str | os.PathLike):
        return read_picture(Path(image))
    if hasattr(image, "detach"):  # A tensor, on any device. numpy has no bfloat16.
        image = (image.float() if image.is_floating_point() else image).detach().cpu().numpy()
    if isinstance(image, np.ndarray):
        image = _from_array(image, name)
    if not isinstance(image, Image.Image):
        raise OnesenseError(
            f"Cannot read {name}: it is {type(image).__name__}, and not a PIL image, a path, an"
            " array or a tensor."
        )
    if not (pixels := image.width * image.height):
        raise OnesenseError(f"Cannot read {name}: it is empty.")
    limits.check_limit(f"There are too many pixels in {name}", pixels, limits.IMAGE_PIXELS)
    try:
        with suppress(Exception):  # As for a file, broken EXIF data costs only the rotation.
            image = ImageOps.exif_transpose(image)
        return as_viewed(image, name)
    except (OSError, ValueError) as error:  # Pillow reads a file only when its pixels are needed.
        raise OnesenseError(f"Cannot read {name}: {error}.") from error


def _from_array(levels: np.ndarray, name: str) -> Image.Image:
    if levels.ndim == 4 and len(levels) == 1:
        levels = levels[0]
    if levels.ndim == 3 and levels.shape[2] not in _CHANNELS:
        levels = np.moveaxis(levels, 0, 2)
    is_image = levels.ndim == 2 or (levels.ndim == 3 and levels.shape[2] in _CHANNELS)
    if not (is_image and levels.size and levels.dtype.kind in "fiu"):
        raise OnesenseError(
            f"Cannot read {name}: it must be numbers, with 1, 3 or 4 channels first or last."
        )
    white, slack = (1, _OVERSHOOT) if levels.dtype.kind == "f" else (255, 0)
    if not -slack <= levels.min() <= levels.max() <= white + slack:
        raise OnesenseError(
            f"Cannot read {name}: its levels run from {levels.min():.3g} to {levels.max():.3g}."
            " Give floats from 0 to 1, or integers from 0 to 255; decode latents first."
        )
    pixels = np.rint(np.clip(levels.astype(np.float32) * (255 / white), 0, 255)).astype(np.uint8)
    return Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels)
