"""Senses and prompts as vectors of one text encoder.

The built-in words' vectors ship with the package, so that a prompt costs one pass of the encoder.
"""

import time
from collections.abc import Callable, Sequence
from functools import cache
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray

from onesense.core.errors import ModelUnavailableError
from onesense.core.files import digest
from onesense.core.vocabulary import Sense
from onesense.models.cache import PROCESS_MODELS
from onesense.models.weights import Weights

Vectors = NDArray[np.float32]
Encode = Callable[[Sequence[str]], Vectors]

# The shipped vectors and the fitted weights belong to this revision.
ENCODER = Weights("google/siglip-base-patch16-224", "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed")
SHIPPED_FILE = "sense_vectors.npz"
_SECONDS_BETWEEN_TRIES = 300
_failures: dict[Weights, tuple[float, str]] = {}


def load_encoder() -> Encode:
    """Raises ModelUnavailableError. A Hub that was out of reach is not asked for every prompt."""
    from onesense.models.local.text_encoder import TextEncoder

    failed_at, cause = _failures.get(ENCODER, (-np.inf, ""))
    if time.monotonic() - failed_at < _SECONDS_BETWEEN_TRIES:
        raise ModelUnavailableError(cause)
    try:
        return PROCESS_MODELS.get((TextEncoder, ENCODER), lambda: TextEncoder(ENCODER)).encode
    except ModelUnavailableError as error:
        _failures[ENCODER] = time.monotonic(), str(error)
        raise


def captions_of(sense: Sense) -> tuple[str, ...]:
    return tuple(filter(None, (sense.name.removeprefix("some "), sense.reading.phrase)))


def vector_of(captions: Sequence[str], encode: Encode) -> Vectors:
    shipped = shipped_vectors().get(digest(*captions))
    return unit(encode(captions).sum(0) if shipped is None else shipped.astype(np.float32))


@cache
def any_caption() -> Vectors:
    """The direction that all captions share, and that says nothing of a sense."""
    return unit(np.mean(list(shipped_vectors().values()), axis=0, dtype=np.float32))


@cache
def shipped_vectors() -> dict[str, NDArray[np.float16]]:
    """By a digest of their captions. `scripts/measure fit-detector` writes them."""
    with (files("onesense.detection") / "data" / SHIPPED_FILE).open("rb") as file:
        stored = np.load(file)
        return dict(zip(stored["keys"].tolist(), stored["vectors"], strict=True))


def unit(vector: Vectors) -> Vectors:
    return vector / np.linalg.norm(vector)
