"""Constructions that a parser can read two ways, and that people who write prompts mean one way."""

from collections.abc import Callable

from onesense.detection.ambiguity import Ambiguity
from onesense.detection.lexicon import is_english, words
from onesense.detection.phrases import Parse, Phrase
from onesense.detection.structure.clauses import relation_to
from onesense.detection.tokens import Tag


def has_obvious_reading(found: Ambiguity, parsed: Parse) -> bool:
    is_obvious = _BY_RULE.get(found.readings[0].group)
    first = next(phrase for phrase in parsed.phrases if phrase.end > found.start)
    return is_obvious is not None and is_obvious(first)


def _act_as_one(first: Phrase) -> bool:
    """Whether "A and B doing" is one activity, or the two are a pair who do things together."""
    second, verb, link, place = map(first.at, range(2, 6))
    is_pastime = verb.among("pastime_verb") and place.among("roomy")
    only_places = link.tag is Tag.PREPOSITION and (is_pastime or verb.among("placing_verb"))
    if only_places or verb.among("joint_verb"):
        return True
    if verb.among("wearing_verb") or verb.head.lemma in ("hold", "carry"):
        return False  # Even a couple may have one hat or one umbrella between them.
    are_names = all(noun.opener is None and not noun.is_plural for noun in (first, second))
    return are_names or (first.among("couple") and second.among("couple"))


def _has_room_for_both(first: Phrase) -> bool:
    link, place = first.at(3), first.at(4)
    if any(t.text == "together" for t in first.parsed.between(first.start, place.next.start)):
        return True
    is_placed = first.is_animate and link.text != "with" and not place.among("garment")
    return is_placed and (place.among("roomy") or (link.text == "in" and place.opener is None))


def _is_a_list(first: Phrase) -> bool:
    """Whether "adjective A and B" only lists things, as a place's features or a palette do."""
    link = next(p for p in first.parsed.phrases[first.index :] if p.tag is Tag.CONJUNCTION)
    second, after = link.next, link.at(2)
    if not is_english(second.text) or second.text in words("colour") or after.among("colour"):
        return True
    if first.adjectives and all(token.among("mood_adjective") for token in first.adjectives):
        return True
    return first.previous.text == "with" and first.at(-2).among("place", "scenery")


def _names_one_thing(noun: Phrase) -> bool:
    """Whether a compound is a character ("an owl detective"), a costume or a nationality."""
    if not noun.kind_words:
        return False
    link, kind, others = noun.previous, noun.kind_words[-1], noun.modifiers[:-1]
    if noun.among("garment"):
        is_worn = link.among("wearing_verb") or (link.text == "in" and link.previous.is_person)
        return is_worn and kind.among("animal")
    if kind.among("animal") and noun.among("open_role"):
        is_character = noun.next.is_verb or any(t.among("lifelike") for t in others)
        return is_character or not noun.among("tends_animals")
    if kind.text in ("heart", "star") and not noun.among("holder"):
        return True  # "A blue heart pillow" is one blue thing.
    has_origin = any(t.among("origin_or_era") and not t.among("size_or_age") for t in others)
    return has_origin and (noun.among("performer") or kind.text == "fashion")


def _has_one_owner(link: Phrase) -> bool:
    """Whether only one of two could have the closing phrase, or the picture is the same anyway."""
    if (relation := relation_to(link.previous)) is None:
        return False
    subject, target, thing = relation.subject, relation.target, link.next
    if link.text != "with":
        is_chase = relation.verb_among("pursuit_verb") and thing.among("place")
        return is_chase or thing.among("mirror")
    if target.among("plant") and thing.among("plant"):
        return not subject.among("plant", "container")  # "apples on a tree with green leaves"
    if thing.among("garment"):
        return not target.is_animate and relation.verb_among("contact_verb")
    if relation.verb_among("striking_verb") and thing.among("weapon"):
        return subject.is_person and target.among("animal")
    if relation.verb_among("examining_verb", "marking_verb"):
        return thing.among("hand_tool", "instrument")
    # In "a burger on a plate with fries" the fries are on the plate, whoever they go with.
    is_laid = relation.verb is None and target.previous.text == "on" and target.among("surface")
    is_part = thing.among("marking", "fitting", "decoration")
    return is_laid and not subject.among("container") and not is_part


def _has_one_doer(verb: Phrase) -> bool:
    """Whether a participle's other candidate is a mount, a companion or mere material."""
    target, link = verb.previous, verb.at(-2)
    if link.text in ("of", "out of", "from") and link.previous.text == "made":
        return True
    if (relation := relation_to(target)) is None:
        return False
    is_astride = link.text == "on" or link.head.lemma == "ride"
    if is_astride and target.among("mount") and verb.head.lemma in ("hold", "wield"):
        return relation.subject.is_person
    return link.text == "with" and relation.verb is None and verb.among("pastime_verb")


def _has_one_antecedent(it: Phrase) -> bool:
    """Whether "it" closes "a box with a label on it", or is told what it is: "it is a cat"."""
    if it.text != "it" and it.article != "its":
        return False
    if it.opener is None and it.next.tag is Tag.BE:
        return it.at(2).opener is not None
    thing = it.at(-2)
    if it.previous.tag is not Tag.PREPOSITION or thing.previous.text != "with":
        return False
    if (relation := relation_to(thing.at(-2))) is None:
        return True
    if relation.subject.is_animate:
        return not thing.among("garment")
    return not (thing.among("marking") or relation.preposition_among("beside"))


def _repeats_the_verb(added: Phrase) -> bool:
    """Whether "and a woman a beer" follows a clause of the same shape, whose verb it must take."""
    return added.is_animate and added.next.is_noun and not added.next.is_animate


def _is_solid(link: Phrase) -> bool:
    """A statue stands wherever its subject does, so the two readings are one picture."""
    return link.previous.among("likeness")


# By kind of construction. Each takes the phrase that it starts with.
_BY_RULE: dict[str, Callable[[Phrase], bool]] = {
    "verb_scope": _act_as_one,
    "phrase_scope": _has_room_for_both,
    "adjective_scope": _is_a_list,
    "compound": _names_one_thing,
    "attachment": _has_one_owner,
    "participle": _has_one_doer,
    "pronoun": _has_one_antecedent,
    "ellipsis": _repeats_the_verb,
    "depiction": _is_solid,
}
