"""An attention cache for batch after batch of texts that start alike.

transformers' dynamic cache copies all that it holds at each token, which is slow behind a long
prefix. Here the prefix is written once, and tokens are added in place.
"""

from copy import copy, deepcopy
from typing import Any

import torch
from transformers import DynamicCache, DynamicLayer


class PrefixCache:
    def __init__(self, prefix: DynamicCache, most_rows: int, most_tokens: int) -> None:
        self._prefix = prefix
        # Other kinds of layer, such as sliding windows, manage their own storage.
        self._in_place = {
            number: _InPlaceLayer(layer, most_rows, most_tokens)
            for number, layer in enumerate(prefix.layers)
            if type(layer) is DynamicLayer and layer.get_seq_length()
        }

    def for_batch(self, rows: int) -> DynamicCache:
        """A cache with the prefix in each row. It takes over the previous batch's memory."""
        cache = copy(self._prefix)
        cache.layers = [
            self._in_place.get(number) or deepcopy(layer)
            for number, layer in enumerate(self._prefix.layers)
        ]
        cache.batch_repeat_interleave(rows)
        return cache


class _InPlaceLayer(DynamicLayer):
    def __init__(self, prefix: DynamicLayer, most_rows: int, most_tokens: int) -> None:
        super().__init__()
        self.lazy_initialization(prefix.keys, prefix.values)
        self._shared, self._buffers = prefix.get_seq_length(), []
        for states in (prefix.keys, prefix.values):
            _, heads, _, width = states.shape
            self._buffers.append(states.new_empty(most_rows, heads, most_tokens, width))
            self._buffers[-1][:, :, : self._shared] = states

    def batch_repeat_interleave(self, repeats: int) -> None:
        """Starts a batch: back to the prefix, which every row already holds."""
        self._show(repeats, self._shared)

    def update(
        self, keys: torch.Tensor, values: torch.Tensor, *args: Any, **options: Any
    ) -> tuple[torch.Tensor, torch.Tensor]:
        start = self.get_seq_length()
        self._show(len(keys), start + keys.shape[-2])
        self.keys[:, :, start:], self.values[:, :, start:] = keys, values
        return self.keys, self.values

    def batch_select_indices(self, indices: torch.Tensor) -> None:
        for states in (self.keys, self.values):
            states[: len(indices), :, self._shared :] = states[indices, :, self._shared :]
        self._show(len(indices), self.get_seq_length())

    def _show(self, rows: int, tokens: int) -> None:
        self.keys, self.values = (buffer[:rows, :, :tokens] for buffer in self._buffers)
