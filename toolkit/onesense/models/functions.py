"""Naming the version of a user's function or live pipeline, for comparisons and the board."""

import sys
from operator import eq
from typing import Any

from onesense.core.files import digest
from onesense.core.user_code import (
    Function,
    code_digest,
    is_in_memory,
    load_function,
    reference_to,
)
from onesense.models.weights import FINGERPRINT, Weights

_SAMPLED_VALUES = 4096


def pin_function(function: str | Function, role: str) -> Weights:
    reference = reference_to(function, role)
    return Weights(reference, fingerprint_of(reference))


def fingerprint_of(reference: str) -> str:
    if is_in_memory(reference) and is_pipeline(pipeline := load_function(reference)):
        return FINGERPRINT + _pipeline_digest(pipeline)
    return FINGERPRINT + code_digest(reference)


def is_same_source(first: str | None, second: str | None) -> bool:
    """A run of format 2 has only the part before the "+"."""
    return all(map(eq, str(first).split("+"), str(second).split("+")))


def is_pipeline(thing: object) -> bool:
    diffusers = sys.modules.get("diffusers")
    return bool(diffusers and isinstance(thing, diffusers.DiffusionPipeline))


def _pipeline_digest(pipeline: Any) -> str:
    """A sample of every tensor, since a training step moves them all and copying is slow."""
    import torch

    samples = [type(pipeline).__name__]
    for _, part in sorted(pipeline.components.items()):
        for values in part.parameters() if isinstance(part, torch.nn.Module) else ():
            if not values.is_meta:  # Offloaded weights cannot be read.
                flat = values.detach().flatten()
                samples.append(digest(flat[:: 1 + len(flat) // _SAMPLED_VALUES].tolist()))
    return digest(samples)
