"""A causal language model run through transformers."""

from collections.abc import Sequence
from copy import deepcopy
from functools import cached_property

import torch
from jinja2 import TemplateError
from transformers import AutoModelForCausalLM, AutoTokenizer, BatchEncoding, DynamicCache

from onesense.core.errors import ItemError, OnesenseError
from onesense.core.fallbacks import note_fallbacks
from onesense.core.progress import batches, progress
from onesense.core.runtime import Runtime
from onesense.models.local.prefix_cache import PrefixCache
from onesense.models.local.pretrained import (
    LocalModel,
    drop_shipped_sampling,
    sample_replies,
    shared_length,
)
from onesense.models.local.seed_batches import reply_for
from onesense.models.messages import (
    SYSTEM_AS_USER,
    JsonSchema,
    Message,
    Reply,
    Sampling,
    without_system_role,
)
from onesense.models.weights import Weights

_BATCH_SIZE = 32
# Architectures whose whole state is an attention cache, from which `generate` can go on.
_SHARES_OPENING = ("llama", "mistral", "qwen2", "qwen3", "qwen3_moe")


class LocalLanguageModel(LocalModel):
    def __init__(self, weights: Weights, runtime: Runtime) -> None:
        super().__init__(AutoModelForCausalLM, AutoTokenizer, weights, runtime)
        drop_shipped_sampling(self._model, self._tokenizer)
        self._opening: tuple[list[int], DynamicCache | None] = [], None

    def chat(
        self,
        messages: Sequence[Message],
        sampling: Sampling,
        seed: int,
        schema: JsonSchema | None = None,
    ) -> Reply:
        with self._lock:
            if self._tokenizer.chat_template:
                stop = None
                if messages[0]["role"] == "system" and not self._has_system_role:
                    messages = without_system_role(messages)
                    note_fallbacks(SYSTEM_AS_USER)
                inputs = self._templated(messages)
            else:  # A base model continues a transcript, one line a turn.
                stop = "\n"
                lines = [f"{message['role']}: {message['content']}" for message in messages]
                inputs = self._tokenizer("\n".join([*lines, "assistant:"]), return_tensors="pt")
            self._check_fits(inputs["input_ids"].shape[1] + sampling.max_tokens)
            tokens = inputs["input_ids"].to(self._model.device)

            def write(seeds: Sequence[int]) -> list[Reply]:
                rows = tokens.repeat(len(seeds), 1)
                batch = {"input_ids": rows, "attention_mask": torch.ones_like(rows)}
                if cache := self._after_opening(messages, tokens[0].tolist()):
                    cache.batch_repeat_interleave(len(seeds))
                    batch["cache"] = cache
                return sample_replies(self._model, self._tokenizer, batch, sampling, seeds, stop)

            return reply_for((self, tuple(tokens[0].tolist()), sampling), seed, write)

    def _templated(self, messages: Sequence[Message]) -> BatchEncoding:
        try:
            return self._tokenizer.apply_chat_template(
                list(messages),
                add_generation_prompt=True,
                enable_thinking=False,
                return_dict=True,
                return_tensors="pt",
            )
        except TemplateError as error:
            raise OnesenseError(f"The model's chat template failed: {error}") from error

    @torch.no_grad()
    def _after_opening(self, messages: Sequence[Message], tokens: list[int]) -> DynamicCache | None:
        """The instruction and its examples, read once for all the prompts that follow them.

        Where they end depends on these messages alone, so earlier calls cannot change a reply.
        """
        has_opening = self._tokenizer.chat_template and len(messages) > 1
        if not has_opening or self._model.config.model_type not in _SHARES_OPENING:
            return None
        unasked = self._templated([*messages[:-1], {"role": "user", "content": ""}])
        opening = tokens[: shared_length([tokens, unasked["input_ids"][0].tolist()])]
        if opening and opening != self._opening[0]:
            cache = DynamicCache(config=self._model.config)
            self._next_tokens([opening], cache)
            self._opening = opening, cache
        return deepcopy(self._opening[1]) if opening else None

    @cached_property
    def _has_system_role(self) -> bool:
        """Some templates raise an error for that role, and some drop its text in silence."""
        marker = "Speak of marmalade."
        probe = [{"role": "system", "content": marker}, {"role": "user", "content": "Hello."}]
        try:
            return marker in self._tokenizer.apply_chat_template(probe, tokenize=False)
        except TemplateError:
            return False

    @torch.inference_mode()
    def complete(self, texts: Sequence[str], stop: str, max_tokens: int) -> list[Reply]:
        """What the texts share is read once, and texts of one length go together, unpadded."""
        with self._lock:
            tokens = self._tokenizer(list(texts), verbose=False).input_ids
            most_tokens = max(map(len, tokens)) + max_tokens
            self._check_fits(most_tokens)
            shared, prefix = shared_length(tokens), DynamicCache(config=self._model.config)
            if shared:
                self._next_tokens([tokens[0][:shared]], prefix)
            caches = PrefixCache(prefix, min(len(texts), _BATCH_SIZE), most_tokens)
            by_length = sorted(range(len(texts)), key=lambda index: len(tokens[index]))
            replies: dict[int, Reply] = {}
            with progress("Asking", total=len(texts), disable=len(texts) == 1) as bar:
                for batch in batches(by_length, lambda index: len(tokens[index]), _BATCH_SIZE):
                    cache = caches.for_batch(len(batch))
                    endings = {index: tokens[index][shared:] for index in batch}
                    replies |= self._decode_greedily(endings, cache, stop, max_tokens)
                    bar.update(len(batch))
            return [replies[index] for index in range(len(texts))]

    def _decode_greedily(
        self, unread: dict[int, list[int]], cache: DynamicCache, stop: str, max_tokens: int
    ) -> dict[int, Reply]:
        written: dict[int, list[int]] = {index: [] for index in unread}
        replies = {}
        for _ in range(max_tokens):
            chosen = dict(zip(unread, self._next_tokens(list(unread.values()), cache), strict=True))
            for index, token in chosen.items():
                written[index].append(token)
                text = self._tokenizer.decode(written[index], skip_special_tokens=True)
                ended = stop in text or token in self._model.generation_config.eos_token_id
                replies[index] = Reply(text.partition(stop)[0], ended)
            unread = {
                index: [token] for index, token in chosen.items() if not replies[index].finished
            }
            if not unread:
                break
            if len(unread) < len(chosen):  # Finished rows leave the batch.
                kept = [row for row, index in enumerate(chosen) if index in unread]
                cache.batch_select_indices(torch.tensor(kept, device=self._model.device))
        return replies

    def _next_tokens(self, rows: list[list[int]], cache: DynamicCache) -> list[int]:
        inputs = torch.tensor(rows, device=self._model.device)
        output = self._model(input_ids=inputs, cache=cache, use_cache=True, logits_to_keep=1)
        return output.logits[:, -1].argmax(-1).tolist()

    def _check_fits(self, tokens: int) -> None:
        context = getattr(self._model.config, "max_position_embeddings", None)
        if context and tokens > context:
            raise ItemError(f"the prompt and reply need {tokens} tokens; the model takes {context}")
