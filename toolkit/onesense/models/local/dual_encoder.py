"""CLIP-like models, which place images and captions in one space."""

import math
from collections.abc import Sequence
from functools import cache, lru_cache

import torch
from PIL import Image
from transformers import AutoModel, AutoProcessor, BatchFeature

from onesense.core.errors import OnesenseError
from onesense.core.nouns import Region
from onesense.core.runtime import Runtime
from onesense.models.local.pretrained import LocalModel
from onesense.models.weights import Weights


class DualEncoder(LocalModel):
    """Returns unit vectors. Texts asked for again are not encoded again."""

    def __init__(self, weights: Weights, runtime: Runtime) -> None:
        super().__init__(AutoModel, AutoProcessor, weights, runtime)
        if not all(hasattr(self._model, f"get_{part}_features") for part in ("text", "image")):
            raise OnesenseError(f"{weights.name} is not a CLIP-like model such as SigLIP.")
        self.texts = lru_cache(maxsize=4096)(self._encode_texts)
        self.token_limit: int = self._model.config.text_config.max_position_embeddings
        # SigLIP, and SigLIP 2 at a fixed size: a square grid of patches, pooled by attention.
        self.pools_windows: bool = self._model.config.model_type == "siglip"

    def is_too_long(self, text: str) -> bool:
        with self._lock:
            tokens = self._tokenizer(text.lower(), verbose=False)["input_ids"]
        return len(tokens) > self.token_limit

    def _encode_texts(self, texts: tuple[str, ...]) -> torch.Tensor:
        with self._lock:
            # SigLIP reads the last position, and was trained on padded, lower-case text.
            inputs = self._processor(
                text=[text.lower() for text in texts],
                padding="max_length",
                max_length=self.token_limit,
                truncation=True,
                return_tensors="pt",
            )
        return _unit(self._model.get_text_features(**inputs.to(self._model.device)).pooler_output)

    def images(self, pictures: Sequence[Image.Image]) -> torch.Tensor:
        return _unit(self._model.get_image_features(**self._pixels(pictures)).pooler_output)

    def windows(
        self,
        pictures: Sequence[Image.Image],
        attended: tuple[Region, ...],
        averaged: tuple[Region, ...],
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """A vector for each picture and window, from one pass and one set of keys and values.

        The model's own head weighs the patches of an `attended` window. It favours a few that
        sum up the whole picture, so only an `averaged` window tells where a thing is.
        """
        tower = self._model.vision_model
        # The embeddings come transposed, and every layer's sums would keep that slow layout.
        embedded = tower.embeddings(self._pixels(pictures)["pixel_values"]).contiguous()
        patches = tower.post_layernorm(tower.encoder(inputs_embeds=embedded).last_hidden_state)
        side = math.isqrt(patches.shape[1])
        inside, members = (_covered(w, side).to(patches) for w in (attended, averaged))
        pooled = _pool(tower.head, patches, inside, members / members.sum(1, keepdim=True))
        vectors = _unit(pooled + tower.head.mlp(tower.head.layernorm(pooled)))
        return vectors[:, : len(attended)], vectors[:, len(attended) :]

    def _pixels(self, pictures: Sequence[Image.Image]) -> BatchFeature:
        inputs = self._processor(images=list(pictures), return_tensors="pt")
        return inputs.to(self._model.device, dtype=self._model.dtype)


def _pool(
    head: torch.nn.Module, patches: torch.Tensor, inside: torch.Tensor, shares: torch.Tensor
) -> torch.Tensor:
    """The head's attention within each window of `inside`, then the means that `shares` give."""
    attention, (count, length, width) = head.attention, patches.shape
    to_query, to_key, to_value = attention.in_proj_weight.chunk(3)
    query_bias, _, value_bias = attention.in_proj_bias.chunk(3)
    # Every window asks with one probe, so it is folded into the keys' weights and no key is made.
    query = (to_query @ head.probe.flatten() + query_bias).view(attention.num_heads, 1, -1)
    folded = query @ to_key.view(attention.num_heads, -1, width) / math.sqrt(attention.head_dim)
    logits = (patches @ folded[:, 0].T).mT[:, :, None].masked_fill(inside == 0, -torch.inf)
    weights = torch.cat([logits.softmax(-1), shares.expand(*logits.shape[:2], -1, -1)], dim=2)
    values = torch.nn.functional.linear(patches, to_value, value_bias)
    mixed = weights @ values.view(count, length, attention.num_heads, -1).transpose(1, 2)
    return attention.out_proj(mixed.transpose(1, 2).flatten(2))


@cache
def _covered(windows: tuple[Region, ...], side: int) -> torch.Tensor:
    """For each window, the patches of a square grid that reach into it."""
    covered = torch.zeros(len(windows), side, side)
    for grid, window in zip(covered, windows, strict=True):
        left, top, right, bottom = (round(edge * side, 3) for edge in window)
        grid[int(top) : math.ceil(bottom), int(left) : math.ceil(right)] = 1
    return covered.flatten(1)


def _unit(vectors: torch.Tensor) -> torch.Tensor:
    return torch.nn.functional.normalize(vectors.float().cpu(), dim=-1)
