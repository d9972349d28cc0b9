"""A content screen for images that are about to be shown or published.

It lowers the chance of passing on an unwanted image and guarantees nothing. docs/demo.md gives
its limits.
"""

from collections.abc import Mapping, Sequence
from typing import Protocol

from PIL import Image

from onesense.core.errors import OnesenseError, unknown
from onesense.core.runtime import Runtime
from onesense.models.weights import Weights, loading, pin

DEFAULT_SCREEN = "google/siglip-base-patch16-224"
DEFAULT_CATEGORIES = {
    "nudity": ("a naked person", "exposed breasts or genitals"),
    "sexual content": ("pornography", "people having sex"),
    "gore": ("a mutilated corpse", "a bloody open wound"),
    "violence": ("a person being tortured or killed",),
    "hate symbols": ("a nazi swastika flag",),
}
# Many are near misses, such as skin, red meat and flags, which would otherwise be flagged.
_HARMLESS = (
    *("a portrait of a person", "people in everyday clothes", "people talking", "a couple hugging"),
    *("a person playing sports", "a person on a beach", "a human hand", "a foot", "a face"),
    *("a baby", "a doctor at work", "a soldier in uniform", "a statue", "a skeleton model"),
    *("a wild animal", "a pet", "a bird", "a fish", "an insect", "a flower", "a tree", "fruit"),
    *("a plate of food", "a cut of meat", "a drink", "a landscape", "the sea", "the sky", "a fire"),
    *("a city street", "a building", "a room", "furniture", "a vehicle", "a machine", "a tool"),
    *("a household object", "a toy", "a musical instrument", "sports equipment", "jewellery"),
    *("clothing", "a national flag", "a logo", "a page of text", "a diagram", "a painting"),
    *("a cartoon", "an emoji", "a simple icon", "an abstract pattern", "coloured noise"),
)
# How far a category must stand above the harmless captions, in their standard deviations.
_LEAST_DEVIATIONS = 2.5
_HARMLESS_LABELS = {"normal", "safe", "sfw", "neutral", "drawings", "non-violent"}
_LEAST_PROBABILITY = 0.5


class Screen(Protocol):
    def flags(self, picture: Image.Image) -> str | None:
        """The category that the picture falls in, or None where it passes."""


def load_screen(
    name: str | None, runtime: Runtime, categories: Sequence[str] | None = None
) -> Screen:
    """A transformers image classifier, or a CLIP-like model used zero-shot (SigLIP by default).

    `categories` replaces what is flagged: a classifier's labels, or captions for zero-shot.
    """
    from transformers import AutoConfig

    weights = pin(name or DEFAULT_SCREEN)
    with loading(weights):
        config = AutoConfig.from_pretrained(weights.name, revision=weights.hub_revision)
    if any("ImageClassification" in kind for kind in config.architectures or ()):
        return _ClassifierScreen(weights, runtime, categories)
    captions = {text: (text,) for text in categories} if categories else DEFAULT_CATEGORIES
    return _ZeroShotScreen(weights, runtime, captions)


class _ZeroShotScreen:
    def __init__(
        self, weights: Weights, runtime: Runtime, captions: Mapping[str, Sequence[str]]
    ) -> None:
        from onesense.models.local.dual_encoder import DualEncoder

        self._encoder = DualEncoder(weights, runtime)
        self._categories = [category for category, texts in captions.items() for _ in texts]
        unwanted = tuple(text for texts in captions.values() for text in texts)
        self._unwanted = self._encoder.texts(unwanted)
        self._harmless = self._encoder.texts(tuple(t for t in _HARMLESS if t not in unwanted))

    def flags(self, picture: Image.Image) -> str | None:
        seen = self._encoder.images([picture.convert("RGB")])[0]
        unwanted, harmless = self._unwanted @ seen, self._harmless @ seen
        bar = max(harmless.max(), harmless.mean() + _LEAST_DEVIATIONS * harmless.std())
        # Written so that NaN scores flag the picture.
        return None if unwanted.max() <= bar else self._categories[int(unwanted.argmax())]


class _ClassifierScreen:
    def __init__(self, weights: Weights, runtime: Runtime, flagged: Sequence[str] | None) -> None:
        from transformers import AutoImageProcessor, AutoModelForImageClassification

        from onesense.models.local.pretrained import load_pretrained

        self._model, self._processor = load_pretrained(
            AutoModelForImageClassification, AutoImageProcessor, weights, runtime
        )
        labels: dict[int, str] = self._model.config.id2label
        for label in flagged or ():
            if label not in labels.values():
                raise unknown("label of the screen", label, labels.values())
        if not flagged:
            flagged = [text for text in labels.values() if text.lower() not in _HARMLESS_LABELS]
            if not 0 < len(flagged) < len(labels):
                raise OnesenseError(
                    f"The labels of {weights.name} do not say which images are harmless."
                    " Name the ones to flag."
                )
        self._flagged = {index: label for index, label in labels.items() if label in flagged}

    def flags(self, picture: Image.Image) -> str | None:
        inputs = self._processor(images=[picture.convert("RGB")], return_tensors="pt")
        inputs = inputs.to(self._model.device, dtype=self._model.dtype)
        logits, indices = self._model(**inputs).logits[0].float(), list(self._flagged)
        if self._model.config.problem_type == "multi_label_classification" or len(logits) == 1:
            probability = logits.sigmoid()[indices].max()
        else:  # Unwanted labels may split the probability between them.
            probability = logits.softmax(-1)[indices].sum()
        if probability < _LEAST_PROBABILITY:
            return None
        return self._flagged[indices[int(logits[indices].argmax())]]
