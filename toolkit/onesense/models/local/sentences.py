"""Sentence embeddings, for matching short texts by meaning."""

import threading
from collections.abc import Sequence

import torch
from transformers import AutoModel, AutoTokenizer

from onesense.core.runtime import Runtime
from onesense.models.local.pretrained import load_pretrained
from onesense.models.weights import Weights


class SentenceEncoder:
    def __init__(self, weights: Weights) -> None:
        # Small enough for any CPU, where it gives the same answer on every machine.
        self._model, self._tokenizer = load_pretrained(
            AutoModel, AutoTokenizer, weights, Runtime(device="cpu")
        )
        self._lock = threading.Lock()

    def encode(self, texts: Sequence[str]) -> torch.Tensor:
        """Unit vectors, by the mean pooling that sentence-transformers models are trained with."""
        with self._lock:
            inputs = self._tokenizer(
                list(texts), padding=True, truncation=True, return_tensors="pt"
            )
        states = self._model(**inputs).last_hidden_state
        return torch.nn.functional.normalize((states * inputs.attention_mask[..., None]).sum(1))
