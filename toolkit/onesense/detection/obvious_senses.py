"""Homonyms whose place in the sentence leaves one kind of sense: a creature, a place, a shape.

Cues are listed word by word. These hold for every homonym that has a sense of the kind.
"""

from onesense.detection.homonyms import Homonym
from onesense.detection.phrases import Parse, Phrase
from onesense.detection.structure.clauses import subject_before
from onesense.detection.tokens import Tag, Token
from onesense.detection.wordlists import words

_WITHIN = ("inside", "into", "at")


def obvious_sense(token: Token, homonym: Homonym, parsed: Parse) -> str | None:
    """The id of the only sense that fits, if there is one."""
    if _is_drawn_flat(parsed, token) and (shapes := _senses_among(homonym, ["shape_sense"])):
        return shapes[0]
    index = next((i for i, noun in parsed.nouns() if noun.head is token), None)
    if index is None:
        return None
    if named := _named_sense(parsed.at(index), homonym):
        return named
    for classes in _needed_classes(parsed, index):
        if len(fitting := _senses_among(homonym, classes)) == 1:
            return fitting[0]
    if _is_made_of_something(parsed, index):
        if shapes := _senses_among(homonym, ["shape_sense"]):
            return shapes[0]
        places = _senses_among(homonym, ["place_sense"])
        if len(others := [sense.id for sense in homonym.senses if sense.id not in places]) == 1:
            return others[0]
    return None


def _named_sense(noun: Phrase, homonym: Homonym) -> str | None:
    """The sense whose own name the compound is: "a power drill"."""
    compounds = [f" {kind.text} {homonym.word}" for kind in noun.kind_words[-1:]]
    return next((s.id for s in homonym.senses if s.phrase.endswith(tuple(compounds))), None)


def _senses_among(homonym: Homonym, classes: list[str]) -> list[str]:
    listed = frozenset().union(*map(words, classes))
    return [sense.id for sense in homonym.senses if f"{homonym.word}.{sense.id}" in listed]


def _needed_classes(parsed: Parse, index: int) -> list[list[str]]:
    """For each thing that the sentence asks of the noun, the classes of sense that can give it."""
    noun, link = parsed.at(index), parsed.at(index - 1)
    has_figure = _follows_a_figure(parsed, index)
    opener = noun.opener.text if noun.opener else ""
    needs = [
        (_is_alive(parsed, index), ["living_sense"]),
        (link.text == "in" and opener in ("", "the"), ["season_sense"]),
        (has_figure and link.text == "in", ["place_sense", "worn_sense"]),
        (has_figure and link.text in _WITHIN and not _is_aimed(parsed, index), ["place_sense"]),
        (has_figure and link.text == "on", ["ground_sense"]),
        (link.is_verb and link.among("wearing_verb"), ["worn_sense"]),
        # "With horns" is a feature; "with a horn" may be in the hand.
        (has_figure and link.text == "with" and not opener, ["worn_sense"]),
    ]
    return [classes for is_needed, classes in needs if is_needed]


def _is_alive(parsed: Parse, index: int) -> bool:
    noun, verb, thing = (parsed.at(index + step) for step in range(3))
    if any(token.among("lifelike") or token.text == "cartoon" for token in noun.modifiers):
        return True
    if parsed.at(index - 1).among("preying_verb"):
        hunter = subject_before(parsed, index - 1)
        return hunter is not None and hunter.among("animal")
    # In "a man with a bat wearing a cap" the verb may be the man's.
    if not parsed.ends_clause(index - 1):
        return False
    if verb.is_verb or verb.tag is Tag.PARTICIPLE:
        return verb.among("living_verb")
    return verb.text in ("in", "with") and thing.is_noun and thing.among("garment", "weapon")


def _follows_a_figure(parsed: Parse, index: int) -> bool:
    """Whether the noun's preposition comes after a person or animal, or after what they do."""
    before = parsed.at(index - 2)
    return before.is_animate or (before.is_verb and parsed.at(index - 3).is_animate)


def _is_aimed(parsed: Parse, index: int) -> bool:
    """Whether "at" is that of "looking at", which takes any kind of thing."""
    verb = parsed.at(index - 2)
    return verb.is_verb and verb.among("sight_verb", "distance_verb")


def _is_drawn_flat(parsed: Parse, token: Token) -> bool:
    """Whether it is "a red heart", "a heart icon" or "the letter A"."""
    before, after = parsed.between(0, token.start)[-1:], parsed.between(token.end, token.end + 3)
    return (
        any(other.among("colour") for other in before)
        or any(other.is_word and len(other.text) == 1 for other in after)
        or any(other.among("sign_medium") for other in parsed.tokens)
    )


def _is_made_of_something(parsed: Parse, index: int) -> bool:
    verb, link = parsed.at(index + 1), parsed.at(index + 2)
    return verb.text in ("made", "carved", "forged") and link.text in ("of", "out of", "from")
