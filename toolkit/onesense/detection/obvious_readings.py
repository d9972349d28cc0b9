"""Constructions that a parser can read two ways, and that people who write prompts mean one way."""

from collections.abc import Callable

from onesense.detection.ambiguity import Ambiguity
from onesense.detection.lexicon import is_english
from onesense.detection.phrases import Parse
from onesense.detection.structure.clauses import relation_to
from onesense.detection.tokens import Tag
from onesense.detection.wordlists import words


def has_obvious_reading(found: Ambiguity, parsed: Parse) -> bool:
    is_obvious = _BY_RULE.get(found.readings[0].group)
    index = next(i for i, phrase in enumerate(parsed.phrases) if phrase.end > found.start)
    return is_obvious is not None and is_obvious(parsed, index)


def _act_as_one(parsed: Parse, index: int) -> bool:
    """Whether "A and B doing" is one activity, or the two are a pair who do things together."""
    first, _, second, verb, link, place = (parsed.at(index + step) for step in range(6))
    only_places = verb.among("placing_verb") or (
        verb.among("pastime_verb") and place.among("roomy")
    )
    if verb.among("joint_verb") or (only_places and link.tag is Tag.PREPOSITION):
        return True
    if verb.among("wearing_verb") or verb.head.lemma in ("hold", "carry"):
        return False  # Even a couple may have one hat or one umbrella between them.
    are_names = all(noun.opener is None and not noun.is_plural for noun in (first, second))
    return are_names or (first.among("couple") and second.among("couple"))


def _has_room_for_both(parsed: Parse, index: int) -> bool:
    first, link, place = (parsed.at(index + step) for step in (0, 3, 4))
    if any(
        token.text == "together"
        for token in parsed.between(first.start, parsed.at(index + 5).start)
    ):
        return True
    is_placed = first.is_animate and link.text != "with" and not place.among("garment")
    return is_placed and (place.among("roomy") or (link.text == "in" and place.opener is None))


def _is_a_list(parsed: Parse, index: int) -> bool:
    """Whether "adjective A and B" only lists things, as a place's features or a palette do."""
    link = next(i for i in range(index, len(parsed.phrases)) if parsed.at(i).tag is Tag.CONJUNCTION)
    second, after = parsed.at(link + 1), parsed.at(link + 2)
    if not is_english(second.text) or second.text in words("colour") or after.among("colour"):
        return True
    adjectives = parsed.at(index).adjectives
    if adjectives and all(token.among("mood_adjective") for token in adjectives):
        return True
    return parsed.at(index - 1).text == "with" and parsed.at(index - 2).among("place", "scenery")


def _names_one_thing(parsed: Parse, index: int) -> bool:
    """Whether a compound is a character ("an owl detective"), a costume or a nationality."""
    noun, link = parsed.at(index), parsed.at(index - 1)
    if not noun.kind_words:
        return False
    kind, others = noun.kind_words[-1], noun.modifiers[:-1]
    if noun.among("garment"):
        is_worn = link.among("wearing_verb") or (
            link.text == "in" and parsed.at(index - 2).is_person
        )
        return is_worn and kind.among("animal")
    if kind.among("animal") and noun.among("open_role"):
        is_character = parsed.at(index + 1).is_verb or any(t.among("lifelike") for t in others)
        return is_character or not noun.among("tends_animals")
    if kind.text in ("heart", "star") and not noun.among("holder"):
        return True  # "A blue heart pillow" is one blue thing.
    has_origin = any(t.among("origin_or_era") and not t.among("size_or_age") for t in others)
    return has_origin and (noun.among("performer") or kind.text == "fashion")


def _has_one_owner(parsed: Parse, index: int) -> bool:
    """Whether only one of two could have the closing phrase, or the picture is the same anyway."""
    link, thing = parsed.at(index), parsed.at(index + 1)
    if (relation := relation_to(parsed, index - 1)) is None:
        return False
    subject, target = relation.subject, relation.target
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
    is_laid = (
        relation.verb is None and parsed.at(index - 2).text == "on" and target.among("surface")
    )
    return (
        is_laid
        and not subject.among("container")
        and not thing.among("marking", "fitting", "decoration")
    )


def _has_one_doer(parsed: Parse, index: int) -> bool:
    """Whether a participle's other candidate is a mount, a companion or mere material."""
    verb, target, link = (parsed.at(index - step) for step in range(3))
    if link.text in ("of", "out of", "from") and parsed.at(index - 3).text == "made":
        return True
    if (relation := relation_to(parsed, index - 1)) is None:
        return False
    is_astride = link.text == "on" or link.head.lemma == "ride"
    if is_astride and target.among("mount") and verb.head.lemma in ("hold", "wield"):
        return relation.subject.is_person
    return link.text == "with" and relation.verb is None and verb.among("pastime_verb")


def _has_one_antecedent(parsed: Parse, index: int) -> bool:
    """Whether "it" closes "a box with a label on it", or is told what it is: "it is a cat"."""
    opener = parsed.at(index).opener
    if parsed.at(index).text != "it" and not (opener and opener.text == "its"):
        return False
    if opener is None and parsed.at(index + 1).tag is Tag.BE:
        return parsed.at(index + 2).is_noun and parsed.at(index + 2).opener is not None
    thing = parsed.at(index - 2)
    if parsed.at(index - 1).tag is not Tag.PREPOSITION or parsed.at(index - 3).text != "with":
        return False
    relation = relation_to(parsed, index - 4)
    if relation is None:
        return True
    if relation.subject.is_animate:
        return not thing.among("garment")
    return not (thing.among("marking") or relation.preposition_among("beside"))


def _repeats_the_verb(parsed: Parse, index: int) -> bool:
    """Whether "and a woman a beer" follows a clause of the same shape, whose verb it must take."""
    added, thing = parsed.at(index), parsed.at(index + 1)
    return added.is_animate and thing.is_noun and not thing.is_animate


def _is_solid(parsed: Parse, index: int) -> bool:
    """A statue stands wherever its subject does, so the two readings are one picture."""
    return parsed.at(index - 1).among("likeness")


_BY_RULE: dict[str, Callable[[Parse, int], bool]] = {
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
