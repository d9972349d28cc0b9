"""The default detector: the rules propose, and a classifier decides what is worth asking."""

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from typing import TYPE_CHECKING

import numpy as np

from onesense.core.errors import ModelUnavailableError
from onesense.core.inventory import inventory
from onesense.detection.ambiguity import Ambiguity, Findings
from onesense.detection.evidence import (
    Embed,
    Evidence,
    evidence_for,
    homonym_at,
    is_obvious,
    sense_chances,
)
from onesense.detection.phrases import Parse, parse_scene
from onesense.detection.rules import apply_rules
from onesense.detection.scene import Scene, read_scene
from onesense.detection.wordlists import data_lines
from onesense.models.weights import Weights

if TYPE_CHECKING:
    from numpy.typing import NDArray

logger = logging.getLogger(__name__)
# The classifier's weights were fitted to this revision.
ENCODER = Weights(
    "sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
)
# Each alarm costs an embedding. Past this many, a prompt is too long for any to be worth asking.
_MOST_WEIGHED = 4
_BARE_WORD_CONFIDENCE, _SUREST = 0.6, 0.99
_ALL_BUT_EVERYONE = 0.97
# Scaled, not zeroed, so that a low --min-confidence still lists these in a useful order.
_OBVIOUS = 0.2


class ModelDetector:
    def find(self, prompt: str) -> Findings:
        parsed = parse_scene(prompt)
        proposed = apply_rules(parsed)
        # Most prompts raise no alarm, and then no model is loaded.
        if not proposed.alarms or (embed := load_embedder(ENCODER)) is None:
            return proposed
        scene, alarms = read_scene(parsed), sorted(proposed.alarms, key=lambda found: found.start)
        return replace(
            proposed,
            ambiguities=(
                *(_weighed(found, parsed, scene, embed) for found in alarms[:_MOST_WEIGHED]),
                *(replace(found, confidence=0.0) for found in alarms[_MOST_WEIGHED:]),
                *(found for found in proposed.ambiguities if not found.is_alarm),
            ),
        )


def _weighed(found: Ambiguity, parsed: Parse, scene: Scene, embed: Embed) -> Ambiguity:
    evidence = evidence_for(found, parsed, scene, embed)
    confidence = confidence_from(evidence, _weights()[found.kind])
    if found.kind == "lexical":
        chances = sense_chances(found, parsed, scene, embed)
        found = replace(found, likeliest=found.readings[int(np.argmax(chances))])
    if _is_open_bare_word(found, parsed):
        confidence = max(confidence, _BARE_WORD_CONFIDENCE)
    elif is_obvious(found, parsed, scene, embed):
        confidence *= _OBVIOUS
    return replace(found, confidence=min(round(confidence, 2), _SUREST))


def _is_open_bare_word(found: Ambiguity, parsed: Parse) -> bool:
    """With not even an article to go by, only a word that all but everyone takes one way is clear.

    The benchmark's words were chosen because models draw them in two senses, so those never are.
    """
    if found.kind != "lexical" or parsed.prompt.strip(" \t\r\n.") != found.span:
        return False
    _, homonym = homonym_at(found, parsed)
    return homonym.share < _ALL_BUT_EVERYONE or homonym.word in inventory()


def confidence_from(evidence: Evidence, weights: Mapping[str, float]) -> float:
    score = weights["intercept"] + sum(weights[name] * value for name, value in evidence.items())
    return 1 / (1 + math.exp(-score))


@cache
def _weights() -> dict[str, dict[str, float]]:
    weights: dict[str, dict[str, float]] = {"lexical": {}, "structural": {}}
    for kind, name, weight in map(str.split, data_lines("classifier.tsv")):
        weights[kind][name] = float(weight)
    return weights


@cache
def load_embedder(weights: Weights) -> Embed | None:
    """None where the model cannot be had. That is said once, and not tried for every prompt."""
    from onesense.models.sentences import SentenceEncoder

    try:
        encoder = SentenceEncoder(weights)
    except ModelUnavailableError as error:
        logger.warning("%s Detecting with the rules alone, which ask far more often.", error)
        return None

    @lru_cache(maxsize=4096)
    def embed_together(*texts: str) -> "NDArray[np.float32]":
        return encoder.encode(texts).numpy()

    def embed(texts: Sequence[str]) -> "NDArray[np.float32]":
        return embed_together(*texts)

    return embed
