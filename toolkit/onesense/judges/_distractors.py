"""Captions of unrelated things. How well they match an image shows what chance looks like."""

from functools import cache
from importlib.resources import files

import numpy as np

from onesense.judges._evidence import Matrix
from onesense.models.weights import Weights

SHIPPED_FILE = "caption_vectors.npz"
# The step between the distractors that are also written out, to tell lettering from things.
LETTERED_STEP = 8
# fmt: off
DISTRACTORS = (
    "a striped zebra", "a sleeping cat", "a green frog", "a butterfly", "a penguin", "an octopus",
    "a grazing sheep", "a coiled snake", "a slice of pizza", "a bunch of bananas",
    "a cup of coffee", "a birthday cake", "a fried egg", "a heap of strawberries", "a bicycle",
    "a helicopter", "a tractor", "a hot air balloon", "a yellow taxi", "a wooden canoe",
    "a lighthouse", "a suspension bridge", "a skyscraper", "a medieval castle", "a camping tent",
    "a kitchen", "a classroom", "a snowy mountain", "a sandy desert", "a waterfall",
    "a thunderstorm", "a burning candle", "a sunflower", "a cactus", "a mushroom", "a violin",
    "a pair of scissors", "an umbrella", "a toothbrush", "a ladder", "a sofa", "a desk lamp",
    "a camera", "a smartphone", "a teddy bear", "a chess board", "a pair of gloves", "a backpack",
    "a wedding dress", "an old woman smiling", "a man reading", "a child running",
    "a crowd of people", "a surgeon", "a ballet dancer", "a person swimming", "a human eye",
    "a robot", "a dragon", "a road sign", "a world map", "an abstract pattern",
    "a simple cartoon icon", "a plain empty background",
)
# fmt: on


def as_lettering(distractors: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(f'the words "{text}"' for text in distractors[::LETTERED_STEP])


@cache
def shipped_vectors(weights: Weights) -> dict[str, Matrix]:
    """The default model's, which take a CPU ten seconds. `scripts/measure captions` writes them."""
    with (files("onesense.judges") / SHIPPED_FILE).open("rb") as file:
        stored = np.load(file)
        is_exact = not weights.quantize and weights.precision in (None, "float32", "int8")
        if not (is_exact and stored["revision"] == weights.revision):
            return {}
        return dict(zip(stored["texts"].tolist(), stored["vectors"], strict=True))
