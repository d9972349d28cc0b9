"""BLIP's question answering, read as the chances of "yes" and of "no".

Its layers are called directly. transformers' own pass reads the image again for each question, and
drops the mask between question and answer, so that padding changes a score.
"""

from collections.abc import Sequence
from typing import Any

import torch
from PIL import Image
from transformers import AutoModelForVisualQuestionAnswering, AutoProcessor

from onesense.core.errors import OnesenseError
from onesense.core.runtime import Runtime
from onesense.models.local.pretrained import LocalModel
from onesense.models.weights import Weights


class Blip(LocalModel):
    def __init__(self, weights: Weights, runtime: Runtime) -> None:
        super().__init__(AutoModelForVisualQuestionAnswering, AutoProcessor, weights, runtime)
        if self._model.config.model_type != "blip":
            raise OnesenseError(f"{weights.name} is not a BLIP model for answering questions.")
        self._yes_and_no = self._tokenizer.convert_tokens_to_ids(["yes", "no"])
        self.token_limit: int = self._model.config.text_config.max_position_embeddings

    def is_too_long(self, question: str) -> bool:
        with self._lock:
            tokens = self._tokenizer(question, verbose=False).input_ids
        return len(tokens) > self.token_limit

    @torch.inference_mode()
    def yes_no(
        self, pictures: Sequence[Image.Image], questions: Sequence[Sequence[str]]
    ) -> list[list[tuple[float, float]]]:
        """For each picture and each of its own questions, the chances of the two answers."""
        seen = zip(self._see(pictures), questions, strict=True)
        return [self._ask(patches[None], asked) for patches, asked in seen]

    def _see(self, pictures: Sequence[Image.Image]) -> torch.Tensor:
        tower = self._model.vision_model
        pixels = self._processor.image_processor(list(pictures), return_tensors="pt").pixel_values
        states = tower.embeddings(pixels.to(self._model.device, self._model.dtype))
        for layer in tower.encoder.layers:
            block = layer.self_attn
            parts = block.qkv(layer.layer_norm1(states)).chunk(3, dim=-1)
            states = states + block.projection(_attention(parts, block.num_heads, None))
            states = states + layer.mlp(layer.layer_norm2(states))
        return tower.post_layernorm(states)

    def _ask(self, patches: torch.Tensor, questions: Sequence[str]) -> list[tuple[float, float]]:
        """The questions go end to end in one row, each blind to the others."""
        with self._lock:
            rows = self._tokenizer(
                list(questions), truncation=True, max_length=self.token_limit
            ).input_ids
        tokens, places, owners = torch.tensor(
            [(token, place, n) for n, row in enumerate(rows) for place, token in enumerate(row)],
            device=patches.device,
        ).T
        encoder, decoder = self._model.text_encoder, self._model.text_decoder
        asked = encoder.embeddings(tokens[None], places[None])
        read = _through(encoder, asked, owners[:, None] == owners, patches, None)
        each = owners.unique()[:, None]
        starts = torch.full_like(each.T, self._model.decoder_start_token_id)
        opening = decoder.bert.embeddings(starts, torch.zeros_like(starts))
        answers = _through(decoder.bert, opening, each == each.T, read, each == owners)
        chances = decoder.cls(answers[0]).float().softmax(-1)[:, self._yes_and_no]
        return [(yes, no) for yes, no in chances.tolist()]


def _through(
    stack: Any,
    states: torch.Tensor,
    mask: torch.Tensor,
    context: torch.Tensor,
    context_mask: torch.Tensor | None,
) -> torch.Tensor:
    for layer in stack.encoder.layer:
        states = _attend(layer.attention, states, states, mask)
        states = _attend(layer.crossattention, states, context, context_mask)
        states = layer.feed_forward_chunk(states)
    return states


def _attend(
    block: Any, states: torch.Tensor, context: torch.Tensor, mask: torch.Tensor | None
) -> torch.Tensor:
    parts = block.self.query(states), block.self.key(context), block.self.value(context)
    return block.output(_attention(parts, block.self.num_attention_heads, mask), states)


def _attention(
    parts: Sequence[torch.Tensor], heads: int, mask: torch.Tensor | None
) -> torch.Tensor:
    query, key, value = (part.unflatten(-1, (heads, -1)).transpose(1, 2) for part in parts)
    mixed = torch.nn.functional.scaled_dot_product_attention(query, key, value, mask)
    return mixed.transpose(1, 2).flatten(2)
