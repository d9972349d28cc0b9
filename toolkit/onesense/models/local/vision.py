"""A vision-language model run through transformers."""

from collections.abc import Sequence
from copy import deepcopy
from itertools import chain
from typing import Any, NamedTuple

import torch
from PIL import Image
from transformers import AutoModelForImageTextToText, AutoProcessor

from onesense.core.progress import batches, within_memory
from onesense.core.runtime import Runtime
from onesense.models.local.pretrained import (
    LocalModel,
    drop_shipped_sampling,
    sample_replies,
    shared_length,
)
from onesense.models.messages import (
    Conversation,
    Discussion,
    Reply,
    Sampling,
    answer_word,
    picture_messages,
)
from onesense.models.weights import Weights

# These number their positions plainly, so text can follow a cached image. Others, such as
# Qwen-VL with its three-axis positions, read the image again for each text.
_SHARES_IMAGE_PREFIX = {"idefics3", "smolvlm", "llava"}
_ROWS = 40  # Decoded together. Each holds its own cache.


class _Start(NamedTuple):
    """The image and the words that texts share. In a text's own tokens the image is just one."""

    tokens: torch.Tensor
    cache: Any
    text_tokens: int


class LocalVisionModel(LocalModel):
    def __init__(self, weights: Weights, runtime: Runtime, image_side: int) -> None:
        super().__init__(AutoModelForImageTextToText, AutoProcessor, weights, runtime)
        drop_shipped_sampling(self._model, self._tokenizer)
        if getattr(self._processor.image_processor, "do_image_splitting", False):
            self._processor.image_processor.do_image_splitting = False  # Tiles cost 19 times more.
        words = {index: answer_word(token) for token, index in self._tokenizer.get_vocab().items()}
        self._yes = sorted(index for index, word in words.items() if word == "yes")
        self._no = sorted(index for index, word in words.items() if word == "no")
        self._shares_prefix = self._model.config.model_type in _SHARES_IMAGE_PREFIX
        self._image_side = image_side

    @torch.inference_mode()
    def yes_no(self, picture: Image.Image, questions: Sequence[str]) -> list[tuple[float, float]]:
        with self._lock:
            texts = [self._chat_text([question]) for question in questions]
            if len(texts) > 1 and self._shares_prefix:
                logits = self._next_logits_after_shared_image(picture, texts)
            else:
                outputs = (self._model(**self._inputs(picture, t), logits_to_keep=1) for t in texts)
                logits = torch.cat([output.logits[:, -1] for output in outputs])
        probabilities = logits.float().softmax(-1)
        yes, no = (probabilities[:, tokens].sum(-1).tolist() for tokens in (self._yes, self._no))
        return list(zip(yes, no, strict=True))

    @torch.inference_mode()
    def discuss(self, pictures: Sequence[Image.Image], request: str) -> Discussion:
        with self._lock:
            openings = [self._chat_text([request]), self._chat_text([request, "", ""])]
            starts = [self._read_shared_start(p, openings) for p in pictures if self._shares_prefix]

        @torch.inference_mode()
        def reply(conversations: Sequence[Conversation], sampling: Sampling) -> list[Reply]:
            with self._lock:
                texts = [self._chat_text([request, *one.turns]) for one in conversations]
                if starts and conversations:
                    return self._replies_after(starts, conversations, texts, sampling)
                return [
                    self._sample(self._inputs(pictures[t.picture], text), sampling, [t.seed])[0]
                    for t, text in zip(conversations, texts, strict=True)
                ]

        return reply

    def _sample(self, inputs: Any, sampling: Sampling, seeds: Sequence[int]) -> list[Reply]:
        return sample_replies(self._model, self._tokenizer, inputs, sampling, seeds, end_loops=True)

    def _chat_text(self, turns: Sequence[str]) -> str:
        for token in self._tokenizer.all_special_tokens:  # "<image>" in a question stays text.
            turns = [turn.replace(token, f"{token[0]} {token[1:]}") for turn in turns]
        messages = picture_messages({"type": "image"}, turns)
        return self._processor.apply_chat_template(messages, add_generation_prompt=True)

    def _inputs(self, picture: Image.Image, text: str) -> Any:
        small = picture.copy()
        small.thumbnail((self._image_side, self._image_side))
        has_start = text.startswith(self._tokenizer.bos_token or "\0")
        inputs = self._processor(
            text=text, images=[small], add_special_tokens=not has_start, return_tensors="pt"
        )
        return inputs.to(self._model.device, dtype=self._model.dtype)

    def _read_shared_start(self, picture: Image.Image, texts: Sequence[str]) -> _Start:
        tokens = self._tokenizer(list(texts), add_special_tokens=False).input_ids
        shared, inputs = shared_length(tokens), self._inputs(picture, texts[0])
        for name in ("input_ids", "attention_mask"):
            inputs[name] = inputs[name][:, : shared - len(tokens[0])]
        cache = self._model(**inputs, use_cache=True, logits_to_keep=1).cache
        return _Start(inputs["input_ids"][0], cache, shared)

    def _endings(self, start: _Start, texts: Sequence[str]) -> list[torch.Tensor]:
        tokens = self._tokenizer(list(texts), add_special_tokens=False).input_ids
        return [torch.tensor(row[start.text_tokens :], device=self._model.device) for row in tokens]

    def _next_logits_after_shared_image(
        self, picture: Image.Image, texts: Sequence[str]
    ) -> torch.Tensor:
        start = self._read_shared_start(picture, texts)
        endings = self._endings(start, texts)
        start.cache.batch_repeat_interleave(len(texts))
        # Padding on the right comes after every real token, so causal attention never sees it.
        padded = torch.nn.utils.rnn.pad_sequence(endings, batch_first=True)
        last = torch.tensor([len(ending) - 1 for ending in endings], device=padded.device)
        kept, position = last.unique(return_inverse=True)
        logits = self._model(input_ids=padded, cache=start.cache, logits_to_keep=kept).logits
        return logits[torch.arange(len(texts)), position]

    def _replies_after(
        self,
        pictures: Sequence[_Start],
        conversations: Sequence[Conversation],
        texts: Sequence[str],
        sampling: Sampling,
    ) -> list[Reply]:
        """Rows of one length go together, unpadded, whichever picture they are about."""
        starts = [pictures[one.picture] for one in conversations]
        seeds = [one.seed for one in conversations]
        rows = [
            torch.cat([start.tokens, *self._endings(start, [text])])
            for start, text in zip(starts, texts, strict=True)
        ]

        def sample(batch: list[int]) -> list[Reply]:
            cache = _stacked([starts[index].cache for index in batch])
            tokens = torch.stack([rows[index] for index in batch])
            inputs = {"input_ids": tokens, "attention_mask": torch.ones_like(tokens)}
            return self._sample(inputs | {"cache": cache}, sampling, [seeds[i] for i in batch])

        def lengths(index: int) -> tuple[int, int]:
            return len(starts[index].tokens), len(rows[index])

        by_length = sorted(range(len(rows)), key=lengths)
        work = batches(by_length, lengths, _ROWS)
        replies = dict(zip(by_length, chain(*within_memory(sample, work)), strict=True))
        return [replies[index] for index in range(len(rows))]


def _stacked(caches: Sequence[Any]) -> Any:
    """A new cache with a row for each of these."""
    stacked = deepcopy(caches[0])
    for layer, *parts in zip(stacked.layers, *(cache.layers for cache in caches), strict=True):
        layer.keys = torch.cat([part.keys for part in parts])
        layer.values = torch.cat([part.values for part in parts])
    return stacked
