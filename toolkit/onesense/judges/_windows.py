"""The parts of an image in which a sense is looked for."""

import numpy as np
from PIL import Image
from scipy import ndimage

from onesense.core.nouns import Region
from onesense.judges._evidence import Matrix

_STEPS = 7
_TILE_SIDE = 2
_CROP_SHARE = 0.6
# A sense's region takes in the neighbouring tiles where it has this share of its best lead.
_REGION_SHARE = 0.7


def _sliding(side: int) -> tuple[Region, ...]:
    starts = range(_STEPS - side + 1)
    return tuple(
        (x / _STEPS, y / _STEPS, (x + side) / _STEPS, (y + side) / _STEPS)
        for y in starts
        for x in starts
    )


TILES = _sliding(_TILE_SIDE)
MIRRORED_TILES = np.arange(len(TILES)).reshape(_STEPS - _TILE_SIDE + 1, -1)[:, ::-1].ravel()
# The whole image comes first.
WINDOWS = _sliding(_STEPS) + _sliding(5) + _sliding(3) + TILES


def region(leads: Matrix) -> Region:
    """The box around a sense's best tile and the strong ones that adjoin it."""
    best = leads.argmax()
    strong = leads >= min(leads[best], _REGION_SHARE * leads[best])
    patches = ndimage.label(strong.reshape(_STEPS - _TILE_SIDE + 1, -1))[0].ravel()
    left, top, right, bottom = np.round(TILES, 3)[patches == patches[best]].T.tolist()
    return min(left), min(top), max(right), max(bottom)


def corners(picture: Image.Image) -> list[Image.Image]:
    """Square crops at the corners: four of a square image, two of a wide or tall one."""
    width, height = picture.size
    side = min(width, height, max(1, round(_CROP_SHARE * max(width, height))))
    origins = sorted({(x, y) for x in (0, width - side) for y in (0, height - side)})
    return [picture.crop((x, y, x + side, y + side)) for x, y in origins]
