"""SigLIP's text tower alone, which learned from captions as image models' encoders did."""

import threading
from collections import OrderedDict
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoTokenizer, SiglipTextModel

from onesense.core.runtime import Runtime
from onesense.models.local.pretrained import load_pretrained
from onesense.models.weights import Weights

_BATCH, _REMEMBERED = 8, 4096


class _TextTower(SiglipTextModel):
    _keys_to_ignore_on_load_unexpected = (r"vision_model\.", "logit_")


class TextEncoder:
    """Returns unit vectors. Recent texts are not encoded again."""

    def __init__(self, weights: Weights) -> None:
        # On the CPU, it takes no memory from the image model that it stands in front of.
        self._model, self._tokenizer = load_pretrained(
            _TextTower, AutoTokenizer, weights, Runtime(device="cpu")
        )
        self._lock = threading.Lock()
        self.remembered: OrderedDict[str, NDArray[np.float32]] = OrderedDict()

    def encode(self, texts: Sequence[str]) -> NDArray[np.float32]:
        with self._lock:
            new = [text for text in dict.fromkeys(texts) if text not in self.remembered]
            for start in range(0, len(new), _BATCH):
                batch = new[start : start + _BATCH]
                self.remembered.update(zip(batch, self.forward(batch), strict=True))
            vectors = np.array([self.remembered[text] for text in texts])
            for text in texts:
                self.remembered.move_to_end(text)
            while len(self.remembered) > _REMEMBERED:
                self.remembered.popitem(last=False)
        return vectors

    def forward(self, texts: Sequence[str]) -> NDArray[np.float32]:
        # SigLIP reads the last position, and was trained on padded, lower-case text.
        tokens = self._tokenizer(
            [text.lower() for text in texts],
            padding="max_length",
            max_length=self._model.config.max_position_embeddings,
            truncation=True,
            return_tensors="pt",
        )
        pooled = self._model(input_ids=tokens["input_ids"]).pooler_output
        return torch.nn.functional.normalize(pooled, dim=-1).numpy()
