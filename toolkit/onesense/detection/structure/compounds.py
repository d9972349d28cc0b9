"""Runs of nouns that can be grouped in two ways: "a glass bird cage", "a robot teacher"."""

from collections.abc import Iterator

from onesense.detection.ambiguity import Ambiguity
from onesense.detection.lexicon import plural_of
from onesense.detection.phrases import Parse, Phrase
from onesense.detection.realisation import Claim, with_article
from onesense.detection.structure.clauses import structural
from onesense.detection.tokens import Tag, Token

_OPEN_PEOPLE = ("baby", "child", "witch", "pirate", "ninja")


def find_compounds(parsed: Parse) -> Iterator[Ambiguity]:
    for _, phrase in parsed.nouns():
        if phrase.head.is_style:
            continue
        if found := _open_modifier(phrase):
            modifier, inner = found
            quality = _quality(modifier)
            plural_quality = f"{modifier.text}s" if quality.startswith("a ") else quality
            claims = [
                Claim(f"the {inner.text}", quality),
                Claim(
                    f"the {phrase.text}",
                    plural_quality if phrase.is_plural else quality,
                    plural=phrase.is_plural,
                ),
            ]
            yield structural(parsed, "compound", modifier.start, phrase.head.end, claims)
        elif claims := _is_or_works_with(phrase) or _is_for_or_like(phrase):
            start = phrase.modifiers[-1].start
            yield structural(parsed, "compound", start, phrase.head.end, claims)


def _open_modifier(phrase: Phrase) -> tuple[Token, Token] | None:
    """A modifier and the noun after it, where the modifier may describe the head instead."""
    modifiers = phrase.modifiers
    # In a run of four words the open modifier may stand one further back.
    for position in range(len(modifiers) - 1, max(len(modifiers) - 3, 0), -1):
        modifier, inner = modifiers[position - 1 : position + 1]
        if inner.tag is not Tag.NOUN:
            break
        if _fits_both(modifier, inner, phrase):
            return modifier, inner
    return None


def _quality(modifier: Token) -> str:
    if modifier.among("material") and not modifier.text.endswith("en"):
        is_colour = modifier.tag is Tag.ADJECTIVE and modifier.among("colour")
        return modifier.text if is_colour else f"made of {modifier.text}"
    is_form = modifier.among("form_noun") and modifier.tag is Tag.NOUN
    return f"a {modifier.text}" if is_form else modifier.text


def _fits_both(modifier: Token, inner: Token, phrase: Phrase) -> bool:
    """Whether the inner noun is a thing in its own right, and the modifier suits both nouns."""
    if inner.among("origin_or_era") or inner.among("skin_word") or inner.among("collective"):
        return False
    is_figure = inner.among("animal") or inner.among("figure")
    if modifier.among("origin_or_era") and phrase.among("dealer", "scholar", "business"):
        return not inner.among("place")
    if phrase.among("crowd", "collective"):
        return False  # "a Brazilian football team"
    if modifier.among("origin_or_era") and not modifier.among("size_or_age") and phrase.is_person:
        return not any(map(inner.among, ("place", "describing_noun", "person")))
    if phrase.among("dealer", "scholar", "business"):
        if phrase.among("business") and modifier.text in ("small", "little", "big", "large"):
            return False
        describes_things = any(map(modifier.among, ("material", "size_or_age", "form_noun")))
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
    if modifier.among("size_or_age") or modifier.among("form_noun"):
        return inner.among("animal") or (is_figure and phrase.among("holder"))
    has_colour = is_figure or inner.among("named_by_colour")
    could_differ = phrase.among("holder") or (is_figure and not phrase.among("likeness"))
    return modifier.among("colour") and has_colour and could_differ


def _is_or_works_with(phrase: Phrase) -> list[Claim]:
    """A "robot teacher" may be a robot or teach robots; a "dog walker" is always a person."""
    if not phrase.kind_words or not phrase.among("open_role"):
        return []
    kind = phrase.kind_words[-1]
    if not (kind.among("animal") or kind.among("creature") or kind.text in _OPEN_PEOPLE):
        return []
    several = plural_of(kind.lemma)
    subject, plural = f"the {phrase.text}", phrase.is_plural
    return [
        Claim(subject, several if plural else with_article(kind.text), plural=plural),
        Claim(subject, f"with {several}", "work", plural),
    ]


def _is_for_or_like(phrase: Phrase) -> list[Claim]:
    """A "dog cake" may be for a dog or look like one; a "chocolate box" may hold it or be it."""
    if not phrase.kind_words:
        return []
    kind = phrase.kind_words[-1]
    if kind.among("animal") and phrase.among("for_or_like"):
        animal = with_article(kind.lemma)
        readings = (f"made to look like {animal}", f"meant for {animal}")
    elif kind.among("stuff_or_contents") and phrase.among("container"):
        readings = (f"made of {kind.text}", f"meant for holding {kind.text}")
    else:
        return []
    return [Claim(f"the {phrase.text}", said, plural=phrase.is_plural) for said in readings]
