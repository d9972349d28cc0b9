"""What bitsandbytes is asked to do, and what it cannot."""

import logging
from importlib.util import find_spec
from typing import Any

import torch
from transformers import AutoConfig

from onesense.core.errors import OnesenseError
from onesense.models.weights import Quantization, Weights

logger = logging.getLogger(__name__)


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
