"""What `scripts/measure real-senses` found, for reports to state beside their rates."""

from typing import NamedTuple


class Accuracy(NamedTuple):
    """Counts of labelled images. `found` is of the `duplicates`, `false_alarms` of the `others`."""

    duplicates: int
    found: int
    others: int
    false_alarms: int
    data: str


_REAL_SENSES = "240 Stable Diffusion and DALL-E 2 images of four words, mostly model-labelled"
SIMILARITY_ACCURACY = {
    "objects": Accuracy(18, 15, 222, 3, _REAL_SENSES),
    "windows": Accuracy(18, 15, 222, 4, _REAL_SENSES),
    "crops": Accuracy(18, 11, 222, 14, _REAL_SENSES),
}
