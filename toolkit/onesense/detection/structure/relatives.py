"""A relative clause after two nouns: "the sister of the actor who is holding a cup"."""

from collections.abc import Iterator

from onesense.detection.ambiguity import Ambiguity
from onesense.detection.phrases import Parse, Phrase
from onesense.detection.realisation import claim, on_its_own
from onesense.detection.structure.clauses import predicate_at, relation_to, structural
from onesense.detection.tokens import Tag


def find_relatives(parsed: Parse) -> Iterator[Ambiguity]:
    for index, _ in parsed.nouns():
        position = index + 1 + (parsed.at(index + 1).tag is Tag.COMMA)
        relative = parsed.at(position)
        if relative.tag is not Tag.RELATIVE or relative.text not in ("who", "that", "which"):
            continue
        pair, predicate = _candidates(parsed, index), predicate_at(parsed, position + 1)
        if pair is None or predicate is None:
            continue
        needs_life = relative.text == "who" or parsed.at(position + 1).among("agent_verb")
        if not all(_could_be_meant(noun, needs_life=needs_life) for noun in pair):
            continue
        near, far = pair
        # The verb agrees with only one of a singular and a plural.
        if near.is_plural != far.is_plural or near.is_animate != far.is_animate:
            continue
        verb, rest, end = predicate
        claims = [claim(near, rest, verb, unlike=far), claim(far, rest, verb, unlike=near)]
        yield structural(parsed, "relative", relative.start, end, claims)


def _candidates(parsed: Parse, index: int) -> tuple[Phrase, Phrase] | None:
    """The noun at an index and the one it is tied to, nearest first."""
    noun = parsed.at(index)
    if noun.complement:
        # "A cup of tea" is one thing; "the lid of the pot" is two.
        is_two = noun.complement.opener is not None or noun.is_animate
        return (noun.complement, on_its_own(noun)) if is_two else None
    if parsed.at(index - 1).tag is Tag.CONJUNCTION and parsed.at(index - 2).is_noun:
        return noun, parsed.at(index - 2)
    relation = relation_to(parsed, index)
    if relation is None or relation.preposition_among("enclosing"):
        return None
    before = parsed.at(index - 2)
    return noun, before if relation.verb is None and before.is_noun else relation.subject


def _could_be_meant(noun: Phrase, *, needs_life: bool) -> bool:
    if noun.among("scenery", "abstract", "style"):
        return False
    if noun.among("place") and not noun.among("building"):
        return False
    return noun.is_animate or not (needs_life and noun.among("concrete"))
