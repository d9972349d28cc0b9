"""Homonyms that readers take one way, in a scene that feeds another sense.

No reader doubts "a baseball bat inside a cave", yet models draw the animal as well.
"""

from collections.abc import Iterator

from onesense.core.inventory import inventory
from onesense.detection.ambiguity import Risk
from onesense.detection.homonyms import Homonym, homonym_of
from onesense.detection.lexical import cued_senses
from onesense.detection.phrases import Parse, Phrase
from onesense.detection.scene import Scene, cue_forms, read_scene
from onesense.detection.tokens import Tag, Token
from onesense.detection.wordlists import words

# Models seldom draw a second sense of a word that has one meaning for this share of writers.
_SETTLED_SHARE = 0.85
_SHORT_SCENE = 8  # Specific words.
_LIFE = ("alive", "birdlife", "buglife")


def find_risks(parsed: Parse) -> Iterator[Risk]:
    scene = read_scene(parsed)
    for index, phrase in parsed.nouns():
        token, homonym = phrase.head, homonym_of(phrase.head)
        if homonym is None or not _can_be_doubled(homonym) or token not in scene.content:
            continue
        own = _own_words(parsed, index)
        intended = (
            _sole_sense(homonym, own)
            or _living_sense(parsed, index, homonym)
            or _most_cued_sense(homonym, token, scene)
        )
        if intended and (rival := _fed_sense(homonym, intended, phrase, own, scene)):
            senses = homonym.reading(intended), homonym.reading(rival)
            if senses[0] and senses[1]:
                span = parsed.prompt[token.start : token.end]
                yield Risk(span, token.start, token.end, senses[0], senses[1])


def _can_be_doubled(homonym: Homonym) -> bool:
    """Whether the rival is pictured often enough to intrude: no fish comes of "rays of light"."""
    is_pictured_twice = homonym.word in words("two_pictures") or homonym.word in inventory()
    return is_pictured_twice and homonym.share < _SETTLED_SHARE


def _own_words(parsed: Parse, index: int) -> list[Token]:
    """What grammar says of the noun itself: its modifiers, its owner and its verb."""
    phrase, following = parsed.at(index), parsed.at(index + 1)
    attached = [other.head for other in (phrase.possessor, phrase.complement) if other]
    return [*phrase.modifiers, *attached, *([following.head] if following.is_verb else [])]


def _sole_sense(homonym: Homonym, own: list[Token]) -> str | None:
    """The sense that the words point to, if they agree. A noun outweighs an adjective or verb."""
    for tokens in ([token for token in own if token.tag is Tag.NOUN], own):
        if len(cued := homonym.cued_by(_forms(tokens))) == 1:
            return next(iter(cued))
    return None


def _living_sense(parsed: Parse, index: int, homonym: Homonym) -> str | None:
    """The creature among the senses, where the noun does what only the living do."""
    verb = parsed.at(index + 1)
    if not (verb.is_verb and verb.among("agent_verb", "animal_verb", "human_verb")):
        return None
    living = (s for s, cues in homonym.cues.items() if any(words(life) <= cues for life in _LIFE))
    return next(living, None)


def _most_cued_sense(homonym: Homonym, token: Token, scene: Scene) -> str | None:
    """The sense that a short scene points to most, or the usual one where it points both ways."""
    if token is not scene.subject or len(scene.specific) > _SHORT_SCENE:
        return None
    cued = cued_senses(homonym, token, scene)
    if len(cued) < 2:
        return None
    return max(cued, key=lambda sense: (len(cued[sense]), sense == homonym.usual))


def _fed_sense(
    homonym: Homonym, intended: str, phrase: Phrase, own: list[Token], scene: Scene
) -> str | None:
    """The other sense that the scene's things point to most."""
    others = [token for token in scene.bearing_on(phrase.head, scene.content) if token not in own]
    things = [token for token in others if token.tag is Tag.NOUN and token.lemma in scene.depicted]
    cued = homonym.cued_by(_forms(things) - homonym.cues[intended] - words("weak_cue"))
    return max(cued, key=lambda sense: len(cued[sense]), default=None)


def _forms(tokens: list[Token]) -> set[str]:
    return {form for token in tokens for form in cue_forms(token)}
