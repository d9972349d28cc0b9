"""What is known for and against asking about an ambiguity that the rules propose."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from onesense.detection.ambiguity import Ambiguity
from onesense.detection.homonyms import Homonym, homonym_of
from onesense.detection.lexical import cued_senses
from onesense.detection.lexicon import is_english
from onesense.detection.obvious_readings import has_obvious_reading
from onesense.detection.obvious_senses import obvious_sense
from onesense.detection.phrases import Parse
from onesense.detection.scene import Scene
from onesense.detection.tokens import Tag, Token
from onesense.detection.wordlists import words

if TYPE_CHECKING:
    from numpy.typing import NDArray

Embed = Callable[[Sequence[str]], "NDArray[np.float32]"]
Evidence = dict[str, float]

# The log odds that a sense gains from a unit of cosine similarity to the scene, and from a cue.
_PER_SIMILARITY, _PER_CUE = 10.0, 1.0
_FOR_OBVIOUS = 6.0
# Words further from a span than this say little of it, and a long text is slow to embed.
_REACH = 16
_ONE_USUAL_SENSE = 0.9


def evidence_for(found: Ambiguity, parsed: Parse, scene: Scene, embed: Embed) -> Evidence:
    if found.kind == "lexical":
        return _lexical_evidence(found, parsed, scene, embed)
    return _structural_evidence(found, parsed, scene)


def sense_chances(found: Ambiguity, parsed: Parse, scene: Scene, embed: Embed) -> list[float]:
    """How likely each reading of a homonym is: its share among writers, moved by the scene."""
    token, homonym = homonym_at(found, parsed)
    obvious = obvious_sense(token, homonym, parsed)
    rest = (1 - homonym.share) / (len(homonym.senses) - 1)
    cued = cued_senses(homonym, token, scene)
    odds = np.array(
        [
            math.log(homonym.share if sense.id == homonym.usual else rest)
            + _PER_CUE * len(cued.get(sense.id, ()))
            + _FOR_OBVIOUS * (sense.id == obvious)
            for sense in homonym.senses
        ]
    )
    if scene.bearing_on(token, scene.content):
        context = " ".join(t.text for t in _around(found, parsed) if t.lemma != token.lemma)
        glosses = [f"{sense.phrase}, {sense.description}" for sense in homonym.senses]
        # Some glosses are close to any text, which an article alone measures.
        in_any, *senses = embed(["a", *glosses])
        (in_scene,) = embed([context])  # Apart, or every gloss is padded to the scene's length.
        odds += _PER_SIMILARITY * (np.array(senses) @ (in_scene - in_any))
    chances = np.exp(odds - odds.max())
    return list(map(float, chances / chances.sum()))


def is_obvious(found: Ambiguity, parsed: Parse, scene: Scene, embed: Embed) -> bool:
    """Whether readers would all take it one way, however little else the prompt says."""
    if found.kind != "lexical":
        return has_obvious_reading(found, parsed)
    token, homonym = homonym_at(found, parsed)
    if obvious_sense(token, homonym, parsed):
        return True
    # Nearly everyone means one sense, and this scene agrees with them.
    chances = zip(homonym.senses, sense_chances(found, parsed, scene, embed), strict=True)
    is_usual = any(sense.id == homonym.usual and chance > 2 / 3 for sense, chance in chances)
    return is_usual and homonym.share >= _ONE_USUAL_SENSE


def _lexical_evidence(found: Ambiguity, parsed: Parse, scene: Scene, embed: Embed) -> Evidence:
    token, homonym = homonym_at(found, parsed)
    phrases = (p for _, noun in parsed.nouns() for p in (noun, noun.complement) if p)
    phrase = next((phrase for phrase in phrases if phrase.head is token), None)
    modifiers = phrase.modifiers if phrase else []
    described = [other for other in modifiers if other in scene.specific]
    return _scene_evidence(found, parsed, scene) | {
        "usual_share": _log_odds(homonym.share),
        "likeliest_chance": _log_odds(max(sense_chances(found, parsed, scene, embed))),
        "has_two_pictures": homonym.word in words("two_pictures"),
        "is_loosely_used": homonym.word in words("loosely_used"),
        "is_subject": token is scene.subject,
        "is_described": not all(other.among("material") for other in described),
        "has_article": bool(phrase and phrase.opener and phrase.opener.text in ("a", "an")),
    }


def _structural_evidence(found: Ambiguity, parsed: Parse, scene: Scene) -> Evidence:
    nouns = [noun for _, noun in parsed.nouns()]
    figures = sum(noun.is_animate for noun in nouns if noun.start < found.end)
    return _scene_evidence(found, parsed, scene) | {
        "has_two_figures": figures == 2,
        "things": math.log1p(len(nouns)),
        "unlisted_things": min(sum(noun.is_unlisted for noun in nouns), 3),
        "prepositions": min(sum(p.tag is Tag.PREPOSITION for p in parsed.phrases), 4),
    }


def _scene_evidence(found: Ambiguity, parsed: Parse, scene: Scene) -> Evidence:
    """The more a writer says, the less is left to chance, and the less the grammar is trusted."""
    return {
        "words": math.log1p(len(scene.content)),
        "specific_words": math.log1p(len(scene.specific)),
        "unknown_words": min(sum(not is_english(token.text) for token in scene.content), 2),
        "is_later_tag": _is_later_tag(found, parsed, scene),
    }


def _is_later_tag(found: Ambiguity, parsed: Parse, scene: Scene) -> bool:
    """Whether it is in a keyword after the scene. "Postcard, a seal on a rock" opens the scene."""
    earlier = [token for token in scene.content if token.end <= found.start]
    since = parsed.between(earlier[0].start, found.end) if earlier else []
    openers = [after for mark, after in pairwise(since) if mark.tag is Tag.COMMA]
    return bool(openers) and openers[-1].text not in ("a", "an")


def homonym_at(found: Ambiguity, parsed: Parse) -> tuple[Token, Homonym]:
    token = parsed.between(found.start, found.end)[0]
    homonym = homonym_of(token)
    assert homonym
    return token, homonym


def _around(found: Ambiguity, parsed: Parse) -> list[Token]:
    written = [token for token in parsed.tokens if token.is_word]
    before = sum(token.start < found.start for token in written)
    return written[max(before - _REACH, 0) : before + _REACH]


def _log_odds(chance: float) -> float:
    chance = min(chance, 0.995)
    return math.log(chance / (1 - chance))
