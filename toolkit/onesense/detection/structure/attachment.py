"""A closing phrase that may describe the subject or the target: "... a thief on a bicycle".

Nearly every such phrase is ambiguous to a parser. These rules speak only where both owners are
plausible and the two pictures would differ.
"""

from collections.abc import Iterator

from onesense.detection.ambiguity import Ambiguity
from onesense.detection.phrases import Parse, Phrase
from onesense.detection.realisation import Claim, claim, full_name, name, quote
from onesense.detection.structure.clauses import (
    Relation,
    acts_together,
    can_act,
    predicate_end,
    relation_to,
    structural,
)
from onesense.detection.tokens import Tag

_PLACING = (
    *("in", "inside", "on", "on top of", "atop", "under", "beneath", "from"),
    *("behind", "near", "beside", "next to", "by", "in front of", "outside"),
)


def find_prepositions(parsed: Parse) -> Iterator[Ambiguity]:
    for index, _ in parsed.nouns():
        preposition, thing = parsed.at(index + 1), parsed.at(index + 2)
        if preposition.tag is not Tag.PREPOSITION or not thing.is_noun or thing.head.is_style:
            continue
        relation = _relation_past_setting(parsed, index) or relation_to(parsed, index)
        if relation is None or (
            preposition.text == "with" and _starts_own_clause(parsed, index + 2)
        ):
            continue
        if not (can_act(relation) and _sets_apart(relation)):
            claims = _whose_feature(relation, thing) if preposition.text == "with" else []
        elif preposition.text == "with":
            claims = _whose_thing(relation, thing)
        else:
            claims = _whose_place(relation, preposition.text, thing)
        if claims:
            yield structural(parsed, "attachment", preposition.start, thing.end, claims)


def find_participles(parsed: Parse) -> Iterator[Ambiguity]:
    for index, target in parsed.nouns():
        position = _participle_position(parsed, index)
        participle = parsed.at(position)
        is_worn = participle.tag is Tag.PARTICIPLE and participle.among("state_participle")
        if participle.tag is not Tag.ING and not is_worn:
            continue
        relation = relation_to(parsed, index)
        if target.complement and target.is_animate and target.complement.is_animate:
            relation = Relation(target, None, None, target.complement)
        if relation is None:
            continue
        could = _both_could if can_act(relation) else _both_things_could
        if not could(relation, participle):
            continue
        if acts_together(parsed, position):
            continue
        end = predicate_end(parsed, position)
        action = quote(parsed, participle.start, end)
        subject, target = relation.subject, relation.target
        claims = [claim(subject, action, unlike=target), claim(target, action, unlike=subject)]
        yield structural(parsed, "participle", participle.start, end, claims)


def _relation_past_setting(parsed: Parse, index: int) -> Relation | None:
    """What "with" reaches back to in "a ranger watching an elk through the trees with a rope"."""
    setting, thing = parsed.at(index), parsed.at(index + 2)
    if parsed.at(index + 1).text != "with" or thing.opener is None or thing.among("fitting"):
        return None
    follows_figure = parsed.at(index - 1).tag is Tag.PREPOSITION and parsed.at(index - 2).is_animate
    relation = relation_to(parsed, index - 2) if follows_figure else None
    is_ground = setting.is_setting or setting.among("plant")
    return relation if relation and relation.verb and is_ground else None


def _participle_position(parsed: Parse, index: int) -> int:
    """Where a participle about the noun at an index would stand: past a comma or a setting."""
    following, setting, verb = (parsed.at(index + step) for step in (1, 2, 3))
    if following.tag is Tag.COMMA:
        return index + 2
    has_setting = following.tag is Tag.PREPOSITION and setting.is_noun and _is_lifeless(setting)
    # A setting cannot hold or wear anything, so such a verb reaches back over it.
    reaches_back = has_setting and parsed.at(index).is_animate and verb.among("handling_verb")
    return index + 3 if reaches_back else index + 1


def _is_lifeless(noun: Phrase) -> bool:
    return not noun.is_animate and not noun.among("likeness")


def having(owner: Phrase, thing: Phrase, unlike: Phrase, *, negated: bool = False) -> Claim:
    """The claim that an owner has a thing: wears it, holds it or simply has it."""
    if thing.among("garment"):
        rest = f"wearing {full_name(thing)}"
    elif thing.among("body_part") and not negated:
        words = " ".join(token.text for token in [*thing.modifiers, thing.head])
        opener = f"{thing.opener.text} " if thing.opener else ""
        return claim(owner, opener + words, "have", unlike=unlike)
    elif owner.is_person and not thing.among("person", "vehicle", "body_part"):
        rest = f"holding {full_name(thing)}"
    elif negated:
        return claim(owner, f"without {full_name(thing)}", unlike=unlike)
    else:
        return claim(owner, full_name(thing), "have", unlike=unlike)
    return claim(owner, f"not {rest}" if negated else rest, unlike=unlike)


def _sets_apart(relation: Relation) -> bool:
    """Whether subject and target are two things side by side, not one in or on the other."""
    if relation.preposition is None:
        return not relation.verb_among("wearing_verb")
    if relation.preposition_among("beside"):
        return True
    if relation.target.is_animate:
        return True
    if relation.verb is None:
        return False
    # "Looking at a desk" keeps its distance from it; "sitting at a desk" does not.
    return relation.preposition_among("towards") and not relation.verb_among("posture_verb")


def _starts_own_clause(parsed: Parse, index: int) -> bool:
    """Whether a "with" phrase places its own noun, as in "with a kite in the background"."""
    following, place = parsed.at(index + 1), parsed.at(index + 2)
    if following.among("marking_verb") and following.tag is not Tag.ING:
        return True
    if following.tag in (Tag.ING, Tag.PARTICIPLE):
        return not parsed.at(index).is_animate
    return following.tag is Tag.PREPOSITION and (
        place.among("body_part", "backdrop") or place.tag is Tag.PRONOUN
    )


def _whose_thing(relation: Relation, thing: Phrase) -> list[Claim]:
    subject, target = relation.subject, relation.target
    if thing.among("place", "scenery", "abstract") or thing.is_possessed:
        return []
    if target.is_animate or (target.is_unlisted and thing.among("garment")):
        across_species = subject.is_person and not target.is_person
        is_in_use = thing.among("hand_tool") and not relation.verb_among("sight_verb")
        if across_species and (is_in_use or thing.among("body_part", "animal_gear")):
            return []
        if thing.among("animal_part") and subject.is_person != target.is_person:
            return []
        is_means = thing.opener is None or thing.among("instrument", "food", "container")
        if relation.verb_among("tool_verb") and is_means and not target.is_person:
            return []
        return [having(subject, thing, target), having(target, thing, subject)]
    if not _could_hold(relation, thing):
        return []
    where = "in" if target.among("container") else "on" if target.among("surface") else "with"
    return [having(subject, thing, target), claim(thing, f"{where} {name(target)}")]


def _whose_feature(relation: Relation, thing: Phrase) -> list[Claim]:
    """Two things, one on or by the other: "a box on a chair with a floral pattern"."""
    subject, target = relation.subject, relation.target
    if relation.preposition is None or relation.preposition.text == "with":
        return []
    if any(_is_open_ground(noun) or noun.among("style", "garment") for noun in (subject, target)):
        return []
    if thing.is_setting or thing.is_possessed:
        return []
    if thing.among("body_part") and not thing.among("marking"):
        return []
    if subject.is_animate and not (thing.among("marking") or target.among("furniture", "vehicle")):
        return []
    # A part is taken to belong to the nearer noun, unless the two stand as equals.
    is_part = thing.among("fitting") and not thing.among("marking")
    if is_part and (subject.is_animate or not relation.preposition_among("beside")):
        return []
    return [
        claim(owner, full_name(thing), "have", unlike=other)
        for owner, other in ((target, subject), (subject, target))
    ]


def _is_open_ground(noun: Phrase) -> bool:
    return noun.is_setting and not noun.among("building")


def _could_hold(relation: Relation, thing: Phrase) -> bool:
    """Whether a lifeless target could have the thing just as well as the subject."""
    target = relation.target
    if _is_open_ground(target) or target.among("garment", "body_part"):
        return False
    if thing.among("body_part", "fitting", "person") or relation.verb_among("tool_verb"):
        return False
    if target.head.is_style or (thing.among("garment") and relation.verb_among("contact_verb")):
        return False
    keeps_distance = relation.verb_among("approach_verb", "sight_verb")
    if thing.among("hand_tool") or (thing.among("instrument") and not keeps_distance):
        return False  # "opening a door with a key"
    # "A plate with rice" names its contents; "with an apple" may be either's.
    if thing.opener is None:
        return keeps_distance and not thing.among("material")
    return True


def _whose_place(relation: Relation, preposition: str, thing: Phrase) -> list[Claim]:
    subject, target = relation.subject, relation.target
    if preposition == "in" and thing.among("garment"):
        could_wear = target.is_animate or (target.is_unlisted and relation.verb_among("agent_verb"))
        if not could_wear or (relation.verb is None and thing.is_possessed):
            return []
        return [having(subject, thing, target), having(target, thing, subject)]
    if preposition not in _PLACING or thing.among(
        "body_part", "abstract", "animal_gear", "backdrop"
    ):
        return []
    if relation.verb_among("contact_verb"):
        return []
    at_a_distance = relation.verb_among("sight_verb", "distance_verb")
    if preposition == "from":
        # Only an onlooker's "from" can also say where the other one belongs.
        holds_one = target.is_animate and relation.verb_among("sight_verb")
        preposition = "on" if thing.among("perch", "surface") else "in"
    elif relation.verb is None or relation.verb_among("posture_verb"):
        # "A cat beside a vase on a shelf": the cat may be up there too, or only close by.
        is_small = thing.among("surface", "container", "vehicle", "mount")
        holds_one = relation.preposition_among("beside") and is_small
    elif target.is_animate:
        # Whoever pushes or lifts the other is not in the seat.
        is_small = not thing.is_setting and not relation.verb_among("moving_verb")
        holds_one = (
            is_small
            or thing.among("vehicle", "mount")
            or (at_a_distance and thing.among("surface", "container", "perch", "enclosure"))
        )
        # An onlooker need not be where the other one is.
        holds_one |= relation.verb_among("sight_verb") and not thing.among("scenery")
    else:
        holds_one = at_a_distance and (thing.among("perch") or not thing.is_setting)
    if not holds_one:
        return []
    place = f"{preposition} {full_name(thing)}"
    return [claim(target, place, unlike=subject), claim(subject, place, unlike=target)]


def _both_could(relation: Relation, participle: Phrase) -> bool:
    subject, target = relation.subject, relation.target
    if relation.verb_among("wearing_verb") or relation.preposition_among("enclosing"):
        return False
    if target.among("likeness"):
        return True
    if not target.is_animate:
        if _is_open_ground(target) or target.among("garment", "body_part"):
            return False
        if participle.among("coated_participle"):
            return True
        if not _sets_apart(relation):
            return False
        if target.is_unlisted and relation.verb_among("sight_verb", "distance_verb"):
            return True
        fits_a_thing = participle.among(
            "motion_verb", "posture_verb", "state_participle", "emit_verb"
        )
        return fits_a_thing and not relation.verb_among("contact_verb")
    if subject.is_person == target.is_person:
        return True
    if participle.among("animal_verb"):
        return False
    # A rider goes wherever the mount does.
    is_astride = relation.verb is None and not relation.preposition_among("beside")
    rides = relation.verb_among("contact_verb") or (is_astride and target.among("mount"))
    return not (rides and participle.among("motion_verb"))


def _both_things_could(relation: Relation, participle: Phrase) -> bool:
    """Whether a participle suits a lifeless subject too: "a sled by a van loaded with hay"."""
    subject, target = relation.subject, relation.target
    if any(_is_open_ground(noun) or noun.among("style") for noun in (subject, target)):
        return False
    if relation.preposition is not None and relation.preposition.text == "with":
        return subject.is_unlisted and target.is_animate
    if subject.among("vehicle") and target.among("vehicle"):
        return True
    if participle.among("agent_verb", "animal_verb") and participle.tag is Tag.ING:
        return subject.is_unlisted and (target.is_animate or target.is_unlisted)
    return participle.tag is Tag.PARTICIPLE or _sets_apart(relation)
