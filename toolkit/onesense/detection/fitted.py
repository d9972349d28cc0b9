"""The fitted weights of detection's linear models."""

import math
from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from typing import Any

from onesense.detection.lexicon import data_lines

WEIGHTS_FILE = "weights.tsv"


def log_odds(model: str, evidence: Mapping[str, Any]) -> Any:
    """A number for numbers, and an array for arrays."""
    weights = fitted_weights()[model]
    return weights.get("intercept", 0) + sum(weights[name] * x for name, x in evidence.items())


def chance(model: str, evidence: Mapping[str, float]) -> float:
    return (1 + math.tanh(log_odds(model, evidence) / 2)) / 2


@cache
def fitted_weights() -> dict[str, dict[str, float]]:
    weights: dict[str, dict[str, float]] = defaultdict(dict)
    for model, name, weight in map(str.split, data_lines(WEIGHTS_FILE)):
        weights[model][name] = float(weight)
    return weights
