"""CLIP-like models, which place images and captions in one space."""

import threading
from collections.abc import Sequence
from functools import lru_cache

import torch
from PIL import Image
from transformers import AutoModel, AutoProcessor

from onesense.core.errors import OnesenseError
from onesense.core.runtime import Runtime
from onesense.models.pretrained import load_pretrained
from onesense.models.weights import Weights


class DualEncoder:
    """Returns unit vectors. Texts asked for again are not encoded again."""

    def __init__(self, weights: Weights, runtime: Runtime) -> None:
        self._model, self._processor = load_pretrained(AutoModel, AutoProcessor, weights, runtime)
        if not all(hasattr(self._model, f"get_{part}_features") for part in ("text", "image")):
            raise OnesenseError(f"{weights.name} is not a CLIP-like model such as SigLIP.")
        self._lock = threading.Lock()
        self.texts = lru_cache(maxsize=4096)(self._encode_texts)

    def _encode_texts(self, texts: tuple[str, ...]) -> torch.Tensor:
        with self._lock:
            # SigLIP reads the last position, and was trained on padded, lower-case text.
            inputs = self._processor(
                text=[text.lower() for text in texts],
                padding="max_length",
                max_length=self._model.config.text_config.max_position_embeddings,
                truncation=True,
                return_tensors="pt",
            )
        return _unit(self._model.get_text_features(**inputs.to(self._model.device)).pooler_output)

    def images(self, pictures: Sequence[Image.Image]) -> torch.Tensor:
        inputs = self._processor(images=list(pictures), return_tensors="pt")
        inputs = inputs.to(self._model.device, dtype=self._model.dtype)
        return _unit(self._model.get_image_features(**inputs).pooler_output)


def _unit(vectors: torch.Tensor) -> torch.Tensor:
    return torch.nn.functional.normalize(vectors.float().cpu(), dim=-1)
