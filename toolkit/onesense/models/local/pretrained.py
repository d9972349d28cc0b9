"""Loading transformers models, and decoding with them by seed."""

import logging
import re
import threading
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from typing import Any

import torch
from transformers import (
    AutoConfig,
    BitsAndBytesConfig,
    GenerationConfig,
    LogitsProcessor,
    ProcessorMixin,
    StoppingCriteria,
    TopPLogitsWarper,
)

from onesense.core.errors import OnesenseError
from onesense.core.progress import fitting_in_memory
from onesense.core.runtime import Runtime
from onesense.models.local import cpu_kernels
from onesense.models.local.processors import load_processor
from onesense.models.messages import Reply, Sampling
from onesense.models.weights import Quantization, Weights, loading

logger = logging.getLogger(__name__)
_LONGEST_LOOP = 100  # Words.
_TO_FIT = "Use a smaller one, --lm-quantize or --judge-quantize, a server, or --device cpu."


class LocalModel:
    """A loaded model, and a lock for the threads that share it and its tokenizer."""

    def __init__(self, kind: Any, reader: Any, weights: Weights, runtime: Runtime) -> None:
        self._model, self._processor = load_pretrained(kind, reader, weights, runtime)
        has_parts = isinstance(self._processor, ProcessorMixin)
        self._tokenizer = self._processor.tokenizer if has_parts else self._processor
        self._lock = threading.Lock()


def load_pretrained(
    model_class: Any, processor_class: Any, weights: Weights, runtime: Runtime
) -> tuple[Any, Any]:
    """A model and its tokenizer or processor, on the runtime's device."""
    if weights.url:
        raise OnesenseError(f"{weights.name} is of a kind that runs locally, not on a server.")
    device = runtime.torch_device()
    on_cpu = device == "cpu"
    precision = weights.precision or ("float32" if on_cpu else "auto")
    if precision == "int8" and (weights.quantize or not (on_cpu and cpu_kernels.has_int8())):
        raise OnesenseError(
            "The precision int8 needs --device cpu on x86, and no other quantizing."
        )
    dtype = "float32" if precision == "int8" else precision
    options: dict[str, Any] = {"dtype": dtype, "device_map": device}
    if weights.quantize:
        compute_dtype = torch.bfloat16 if dtype == "auto" else getattr(torch, dtype)
        options["quantization_config"] = BitsAndBytesConfig(
            **bitsandbytes_options(weights.quantize, compute_dtype)
        )
    with loading(weights), fitting_in_memory(weights.name, _TO_FIT):
        # What can go wrong in small files is found before gigabytes are fetched.
        processor = load_processor(processor_class, weights)
        if weights.quantize:
            warn_of_unquantized_experts(model_class, weights)
        model = model_class.from_pretrained(weights.name, revision=weights.hub_revision, **options)
    if precision == "int8":
        cpu_kernels.use_int8(model)
    if on_cpu and cpu_kernels.onednn_is_faster():
        cpu_kernels.tune(model)
    return model.eval().requires_grad_(False), processor


def bitsandbytes_options(quantize: Quantization, dtype: torch.dtype) -> dict[str, Any]:
    if not find_spec("bitsandbytes"):
        raise OnesenseError('Quantizing needs bitsandbytes: pip install ".[quantize]".')
    if quantize == "8bit":
        return {"load_in_8bit": True}
    return {"load_in_4bit": True, "bnb_4bit_quant_type": "nf4", "bnb_4bit_compute_dtype": dtype}


def warn_of_unquantized_experts(model_class: Any, weights: Weights) -> None:
    """Only linear layers are quantized, and transformers stacks experts into plain tensors."""
    config = AutoConfig.from_pretrained(weights.name, revision=weights.hub_revision)
    with torch.device("meta"):  # Shapes alone: no weights are fetched or allocated.
        model = model_class.from_config(config)
    parameters = dict(model.named_parameters())
    stacked = sum(p.numel() for name, p in parameters.items() if "expert" in name and p.ndim == 3)
    if stacked:
        logger.warning(
            "%s will barely shrink: %.0f%% of its weights (%.0f GB at 16 bits) are experts, which"
            " bitsandbytes cannot quantize. Serve an FP8, AWQ or GGUF build with vLLM or llama.cpp"
            " and give --lm-url or --judge-url, or quantize a dense model such as"
            " Qwen/Qwen3-4B-Instruct-2507.",
            weights.public_name,
            100 * stacked / sum(p.numel() for p in parameters.values()),
            2 * stacked / 1e9,
        )


def drop_shipped_sampling(model: Any, tokenizer: Any) -> None:
    """Keep only the special tokens of a model's generation settings, never a top_k or penalty."""
    shipped = model.generation_config
    ends = (
        shipped.eos_token_id if isinstance(shipped.eos_token_id, list) else [shipped.eos_token_id]
    )
    ends = sorted({*ends, tokenizer.eos_token_id} - {None})
    model.generation_config = GenerationConfig(eos_token_id=ends, pad_token_id=ends[0])


def shared_length(rows: Sequence[Sequence[int]]) -> int:
    """How many tokens every row starts with, leaving each row at least one of its own."""
    most = min(map(len, rows)) - 1
    return next((i for i in range(most) if any(row[i] != rows[0][i] for row in rows)), most)


class SeededSampler(LogitsProcessor):
    """Draws each row's token from its own generator, so neither threads nor batches interfere."""

    def __init__(self, sampling: Sampling, seeds: Sequence[int]) -> None:
        self._sampling = sampling
        self._generators = [torch.Generator().manual_seed(seed) for seed in seeds]

    def __call__(self, input_ids: Any, scores: Any) -> Any:
        logits = scores.float() / self._sampling.temperature
        if self._sampling.top_p < 1:
            logits = TopPLogitsWarper(self._sampling.top_p)(input_ids, logits)
        chosen = torch.full_like(scores, -torch.inf)
        for row, probabilities in enumerate(logits.softmax(-1).cpu()):
            token = torch.multinomial(probabilities, 1, generator=self._generators[row])
            chosen[row, int(token)] = 0
        return chosen


def is_looping(text: str) -> bool:
    """Whether the text ends in one passage said three times running, its numbering aside."""
    words = re.findall(r"[^\W\d_]+", text)[-3 * _LONGEST_LOOP :]
    return any(
        words[-length:] * 3 == words[-3 * length :] for length in range(4, len(words) // 3 + 1)
    )


class LoopStopper(StoppingCriteria):
    """Small models repeat themselves without end. Such a row has said all that it will."""

    def __init__(self, tokenizer: Any, start: int) -> None:
        self._tokenizer, self._start = tokenizer, start

    def __call__(self, input_ids: Any, scores: Any, **options: Any) -> Any:
        texts = self._tokenizer.batch_decode(input_ids[:, self._start :], skip_special_tokens=True)
        return torch.tensor([is_looping(text) for text in texts], device=input_ids.device)


def sample_replies(
    model: Any,
    tokenizer: Any,
    inputs: Mapping[str, Any],
    sampling: Sampling,
    seeds: Sequence[int],
    stop: str | None = None,
    *,
    end_loops: bool = False,
) -> list[Reply]:
    """One reply for each row of `inputs`, ending at an end token or at `stop`."""
    samplers = [SeededSampler(sampling, seeds)] if sampling.temperature > 0 else []
    start = inputs["input_ids"].shape[1]
    stopping: dict[str, Any] = {"stop_strings": [stop], "tokenizer": tokenizer} if stop else {}
    if end_loops:
        stopping["stopping_criteria"] = [LoopStopper(tokenizer, start)]
    output = model.generate(
        **inputs, **stopping, max_new_tokens=sampling.max_tokens, logits_processor=samplers
    )
    replies = []
    for tokens in output[:, start:].tolist():
        text = tokenizer.decode(tokens, skip_special_tokens=True)
        if stop and stop in text:
            replies.append(Reply(text.partition(stop)[0]))
        else:
            ended = tokens[-1] in model.generation_config.eos_token_id
            replies.append(Reply(text, ended or (end_loops and is_looping(text))))
    return replies
