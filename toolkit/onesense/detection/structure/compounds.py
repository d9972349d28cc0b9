"""Runs of nouns that can be grouped in two ways: "a glass bird cage", "a robot teacher"."""

from itertools import pairwise

from onesense.detection.lexicon import inflect
from onesense.detection.phrases import Phrase
from onesense.detection.realisation import Claim, with_article
from onesense.detection.structure.clauses import Construction
from onesense.detection.tokens import Tag, Token

_OPEN_PEOPLE = ("baby", "child", "witch", "pirate", "ninja")


def compound(noun: Phrase) -> Construction | None:
    modifiers, subject, plural = noun.modifiers, f"the {noun.text}", noun.is_plural
    if noun.head.is_style or not modifiers:
        return None
    # A modifier may describe the next noun or the head. In a run of four, so may one further back.
    for modifier, inner in reversed(list(pairwise(modifiers[-3:]))):
        if inner.tag is not Tag.NOUN:
            break
        if _fits_both(modifier, inner, noun):
            quality = _quality(modifier)
            of_head = f"{modifier.text}s" if plural and quality.startswith("a ") else quality
            claims = [Claim(f"the {inner.text}", quality), Claim(subject, of_head, plural=plural)]
            return Construction("compound", modifier.start, noun.head.end, claims)
    if not (kinds := noun.kind_words):
        return None
    said = _is_or_works_with(kinds[-1], noun) or _is_for_or_like(kinds[-1], noun)
    claims = [Claim(subject, rest, verb, plural) for verb, rest in said]
    return Construction("compound", modifiers[-1].start, noun.head.end, claims)


def _quality(modifier: Token) -> str:
    if modifier.among("material") and not modifier.text.endswith("en"):
        is_colour = modifier.tag is Tag.ADJECTIVE and modifier.among("colour")
        return modifier.text if is_colour else f"made of {modifier.text}"
    is_form = modifier.among("form_noun") and modifier.tag is Tag.NOUN
    return f"a {modifier.text}" if is_form else modifier.text


def _fits_both(modifier: Token, inner: Token, phrase: Phrase) -> bool:
    """Whether the inner noun is a thing in its own right, and the modifier suits both nouns."""
    if inner.among("origin_or_era", "skin_word", "collective"):
        return False
    is_figure = inner.among("animal", "figure")
    if modifier.among("origin_or_era") and phrase.among("dealer", "scholar", "business"):
        return not inner.among("place")
    if phrase.among("crowd", "collective"):
        return False  # "a Brazilian football team"
    if modifier.among("origin_or_era") and not modifier.among("size_or_age") and phrase.is_person:
        return not inner.among("place", "describing_noun", "person")
    if phrase.among("dealer", "scholar", "business"):
        if phrase.among("business") and modifier.text in ("small", "little", "big", "large"):
            return False
        describes_things = modifier.among("material", "size_or_age", "form_noun")
        describes_things |= modifier.among("colour") and not phrase.is_person
        return describes_things and not inner.among("place")
    # "A tabby cat" and "a toy boat" are one thing, and a wing is made of what its bird is.
    if phrase.is_animate or phrase.among("body_part"):
        return False
    if inner.among("likeness") and not phrase.among("holder", "business"):
        return False
    if modifier.among("material"):
        is_contents = modifier.among("food") and inner.among("food") and phrase.among("holder")
        return is_contents or (is_figure and not phrase.among("likeness"))
    if modifier.among("size_or_age", "form_noun"):
        return inner.among("animal") or (is_figure and phrase.among("holder"))
    has_colour = is_figure or inner.among("named_by_colour")
    could_differ = phrase.among("holder") or (is_figure and not phrase.among("likeness"))
    return modifier.among("colour") and has_colour and could_differ


def _is_or_works_with(kind: Token, noun: Phrase) -> list[tuple[str, str]]:
    """A "robot teacher" may be a robot or teach robots; a "dog walker" is always a person."""
    could_be_one = kind.among("animal", "creature") or kind.text in _OPEN_PEOPLE
    if not (could_be_one and noun.among("open_role")):
        return []
    several = inflect(kind.lemma, "NNS")
    one = several if noun.is_plural else with_article(kind.text)
    return [("be", one), ("work", f"with {several}")]


def _is_for_or_like(kind: Token, noun: Phrase) -> list[tuple[str, str]]:
    """A "dog cake" may be for a dog or look like one; a "chocolate box" may hold it or be it."""
    if kind.among("animal") and noun.among("for_or_like"):
        animal = with_article(kind.lemma)
        return [("be", f"made to look like {animal}"), ("be", f"meant for {animal}")]
    if kind.among("stuff_or_contents") and noun.among("container"):
        return [("be", f"made of {kind.text}"), ("be", f"meant for holding {kind.text}")]
    return []
