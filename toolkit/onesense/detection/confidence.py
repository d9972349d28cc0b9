"""How well worth asking a question is, judged by how much else the prompt says."""

import math
from collections.abc import Mapping
from itertools import pairwise

from onesense.detection.ambiguity import Ambiguity
from onesense.detection.fitted import chance
from onesense.detection.lexicon import is_english
from onesense.detection.obvious_readings import has_obvious_reading
from onesense.detection.phrases import Parse
from onesense.detection.scene import Scene
from onesense.detection.tokens import Tag

_SUREST = 0.99
# Scaled, not zeroed, so that a low --min-confidence still lists these in a useful order.
OBVIOUS = 0.2


def confidence_from(model: str, evidence: Mapping[str, float]) -> float:
    return min(round(chance(model, evidence), 2), _SUREST)


def structural_confidence(found: Ambiguity, parsed: Parse, scene: Scene) -> float:
    confidence = confidence_from("structure", structural_evidence(found, parsed, scene))
    return round(confidence * OBVIOUS, 2) if has_obvious_reading(found, parsed) else confidence


def structural_evidence(found: Ambiguity, parsed: Parse, scene: Scene) -> dict[str, float]:
    figures = sum(noun.is_animate for noun in parsed.nouns if noun.start < found.end)
    return scene_evidence(found.start, parsed, scene) | {
        "has_two_figures": figures == 2,
        "things": math.log1p(len(parsed.nouns)),
        "unlisted_things": min(sum(noun.is_unlisted for noun in parsed.nouns), 3),
        "prepositions": min(sum(p.tag is Tag.PREPOSITION for p in parsed.phrases), 4),
    }


def scene_evidence(start: int, parsed: Parse, scene: Scene) -> dict[str, float]:
    """The more a writer says, the less is left to chance, and the less the grammar is trusted."""
    return {
        "words": math.log1p(len(scene.content)),
        "specific_words": math.log1p(len(scene.specific)),
        "unknown_words": min(sum(not is_english(token.text) for token in scene.content), 2),
        "is_later_tag": _is_later_tag(start, parsed, scene),
    }


def _is_later_tag(start: int, parsed: Parse, scene: Scene) -> bool:
    """Whether it is in a keyword after the scene. "Postcard, a seal on a rock" opens the scene."""
    earlier = [token for token in scene.content if token.end <= start]
    since = parsed.between(earlier[0].start, start + 1) if earlier else []
    openers = [after for mark, after in pairwise(since) if mark.tag is Tag.COMMA]
    return bool(openers) and openers[-1].text not in ("a", "an")
