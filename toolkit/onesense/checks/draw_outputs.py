"""What a pipeline or a function returned: finding its images, and exchanging one of them."""

from collections.abc import Mapping
from copy import copy, deepcopy
from pathlib import Path
from typing import Any

from PIL import Image


def images_in(output: Any) -> list[Any]:
    """Empty for anything else, such as latents, a video or an address."""
    if isinstance(output, Mapping):
        output = output.get("images", output.get("image", next(iter(output.values()), None)))
    output = getattr(output, "images", output)
    if isinstance(output, tuple) and not all(map(_is_image, output)):
        output = output[0]  # As with `return_dict=False`.
    if _is_image(output):
        return [output]
    return list(output) if _is_batch(output) and all(map(_is_image, output)) else []


def with_image(whole: Any, single: Any, place: int, count: int) -> Any:
    """`whole`, which has `count` images, with the one that `single` has at `place`.

    Whatever else has an entry for each image, such as a safety checker's flags, goes with it.
    """
    if count == 1:
        return single
    if isinstance(whole, Mapping) or (hasattr(whole, "images") and not isinstance(whole, tuple)):
        merged: Any = copy(whole)
        fields_of: Any = (lambda held: held) if isinstance(whole, Mapping) else vars
        parts, others = fields_of(merged), fields_of(single)
        for name in list(parts):
            parts[name] = with_image(parts[name], others.get(name), place, count)
        return merged
    if isinstance(whole, tuple):
        if all(map(_is_image, whole)) or len(single) != len(whole):
            return tuple(with_image(list(whole), single, place, count))
        fields = (with_image(*pair, place, count) for pair in zip(whole, single, strict=True))
        return getattr(type(whole), "_make", tuple)(fields)
    if not (_is_batch(whole) and len(whole) == count):
        return whole
    merged = list(whole) if isinstance(whole, list) else deepcopy(whole)  # A try keeps its image.
    merged[place] = single[0] if _is_batch(single) else single
    return merged


def _is_batch(thing: Any) -> bool:
    return isinstance(thing, list | tuple) or getattr(thing, "ndim", 0) in (1, 4)


def _is_image(thing: Any) -> bool:
    if isinstance(thing, str | Path):
        return (
            "://" not in str(thing) and Path(thing).suffix.lower() in Image.registered_extensions()
        )
    shape: tuple[int, ...] = getattr(thing, "shape", ())
    # Four channels in front are latents.
    return isinstance(thing, Image.Image) or (
        len(shape) == 3 and (shape[0] == 3 or shape[2] in (3, 4))
    )
