"""Texts as unit vectors."""

from collections import OrderedDict
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoModel, AutoTokenizer, SiglipTextModel

from onesense.core.runtime import Runtime
from onesense.models.local.pretrained import LocalModel
from onesense.models.weights import Weights

_BATCH, _REMEMBERED = 8, 4096


class _TextTower(SiglipTextModel):
    _keys_to_ignore_on_load_unexpected = (r"vision_model\.", "logit_")


class TextEncoder(LocalModel):
    """SigLIP's text tower alone, which learned from captions as image models' encoders did.

    Recent texts are not encoded again.
    """

    def __init__(self, weights: Weights) -> None:
        # On the CPU, it takes no memory from the image model that it stands in front of.
        super().__init__(_TextTower, AutoTokenizer, weights, Runtime(device="cpu"))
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


class SentenceEncoder(LocalModel):
    """A sentence-transformers model, for matching short texts by meaning."""

    def __init__(self, weights: Weights) -> None:
        # Small enough for any CPU, where it gives the same answer on every machine.
        super().__init__(AutoModel, AutoTokenizer, weights, Runtime(device="cpu"))

    def encode(self, texts: Sequence[str]) -> torch.Tensor:
        """Unit vectors, by the mean pooling that sentence-transformers models are trained with."""
        with self._lock:
            inputs = self._tokenizer(
                list(texts), padding=True, truncation=True, return_tensors="pt"
            )
        states = self._model(**inputs).last_hidden_state
        return torch.nn.functional.normalize((states * inputs.attention_mask[..., None]).sum(1))
