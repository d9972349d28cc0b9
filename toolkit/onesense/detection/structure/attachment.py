"""A closing phrase that may describe the subject or the target: "... a thief on a bicycle".

Nearly every such phrase is ambiguous to a parser. These rules speak only where both owners are
plausible and the two pictures would differ.
"""

from dataclasses import replace

from onesense.detection.phrases import Phrase
from onesense.detection.realisation import Claim, as_text, claim, full_name, name, of_either, quote
from onesense.detection.structure import clauses
from onesense.detection.structure.clauses import Construction, Relation, can_act, relation_to
from onesense.detection.tokens import Tag, Token

_PLACING = (
    *("in", "inside", "on", "on top of", "atop", "under", "beneath", "from"),
    *("behind", "near", "beside", "next to", "by", "in front of", "outside"),
)


def prepositional_phrase(noun: Phrase) -> Construction | None:
    preposition, thing = noun.next, noun.at(2)
    if preposition.tag is not Tag.PREPOSITION or not thing.is_noun or thing.head.is_style:
        return None
    relation = _relation_past_setting(noun) or relation_to(noun)
    is_with = preposition.text == "with"
    if relation is None or (is_with and _starts_own_clause(thing)):
        return None
    if not (can_act(relation) and _sets_apart(relation)):
        claims = _whose_feature(relation, thing) if is_with else []
    elif is_with:
        claims = _whose_thing(relation, thing)
    else:
        claims = _whose_place(relation, preposition.text, thing)
    return Construction("attachment", preposition.start, thing.end, claims)


def participle(noun: Phrase) -> Construction | None:
    verb = _participle_of(noun)
    is_worn = verb.tag is Tag.PARTICIPLE and verb.among("state_participle")
    if verb.tag is not Tag.ING and not is_worn:
        return None
    relation = relation_to(noun)
    if noun.complement and noun.is_animate and noun.complement.is_animate:
        relation = Relation(noun, None, None, noun.complement)
    could = _both_could if relation and can_act(relation) else _both_things_could
    if relation is None or not could(relation, verb) or clauses.acts_together(verb):
        return None
    end = clauses.predicate_end(verb)
    claims = of_either(relation.subject, relation.target, quote(noun.parsed, verb.start, end))
    return Construction("participle", verb.start, end, claims)


def relative_clause(noun: Phrase) -> Construction | None:
    """In "the sister of the actor who is holding a cup", who holds it?"""
    relative = noun.at(2) if noun.next.tag is Tag.COMMA else noun.next
    if relative.tag is not Tag.RELATIVE or relative.text not in ("who", "that", "which"):
        return None
    pair, predicate = _tied_nouns(noun), clauses.predicate_of(relative.next)
    if pair is None or predicate is None:
        return None
    (near, far), (verb, rest, end) = pair, predicate
    needs_life = relative.text == "who" or relative.next.among("agent_verb")
    for each in pair:
        is_lifeless = not each.is_animate and each.among("concrete")
        if clauses.is_surroundings(each) or each.among("style") or (needs_life and is_lifeless):
            return None
    # The verb agrees with only one of a singular and a plural.
    if near.is_plural != far.is_plural or near.is_animate != far.is_animate:
        return None
    return Construction("relative", relative.start, end, of_either(near, far, rest, verb))


def depiction(noun: Phrase) -> Construction | None:
    """In "a poster of a fox in a kitchen", is the kitchen in the picture or around it?"""
    preposition, place = noun.next, noun.at(2)
    if preposition.text not in ("in", "on", "under", "above") or not place.is_noun:
        return None
    is_no_place = place.head.is_style or place.among("scenery", "abstract", "garment", "material")
    if is_no_place or (frame := _frame(noun)) is None:
        return None
    # "A painting of a fox in a wood" names the medium; on a wall, the painting is an object.
    is_indoors = place.among("enclosure") or not place.among("place")
    is_hung = place.among("display_place") and frame.lemma in ("painting", "picture", "drawing")
    if not ((is_indoors and frame.among("display_piece")) or (is_hung and frame.among("medium"))):
        return None
    where = f"{preposition.text} {full_name(place)}"
    claims = [claim(noun.complement or noun, where), Claim(f"the {frame.text}", where)]
    return Construction("depiction", preposition.start, place.end, claims)


def _frame(noun: Phrase) -> Token | None:
    """The word before "of", which the parser drops where it names a medium."""
    if noun.complement:
        return noun.head
    dropped = noun.parsed.between(noun.previous.end, noun.start)
    return dropped[-2] if len(dropped) > 1 and dropped[-1].text == "of" else None


def _tied_nouns(noun: Phrase) -> tuple[Phrase, Phrase] | None:
    """A noun and the one that it is tied to, nearest first."""
    if noun.complement:
        # "A cup of tea" is one thing; "the lid of the pot" is two.
        is_two = noun.complement.opener is not None or noun.is_animate
        return (noun.complement, replace(noun, complement=None)) if is_two else None
    before, relation = noun.at(-2), relation_to(noun)
    if noun.previous.tag is Tag.CONJUNCTION and before.is_noun:
        return noun, before
    if relation is None or relation.preposition_among("enclosing"):
        return None
    return noun, before if relation.verb is None and before.is_noun else relation.subject


def _relation_past_setting(setting: Phrase) -> Relation | None:
    """What "with" reaches back to in "a ranger watching an elk through the trees with a rope"."""
    figure, thing = setting.at(-2), setting.at(2)
    if setting.next.text != "with" or thing.opener is None or thing.among("fitting"):
        return None
    follows_figure = setting.previous.tag is Tag.PREPOSITION and figure.is_animate
    relation = relation_to(figure) if follows_figure else None
    is_ground = setting.is_setting or setting.among("plant")
    return relation if relation and relation.verb and is_ground else None


def _participle_of(noun: Phrase) -> Phrase:
    """What stands where a participle about a noun would: past a comma or a setting."""
    link, setting, verb = noun.next, noun.at(2), noun.at(3)
    if link.tag is Tag.COMMA:
        return link.next
    is_lifeless = setting.is_noun and not setting.is_animate and not setting.among("likeness")
    has_setting = link.tag is Tag.PREPOSITION and is_lifeless
    # A setting cannot hold or wear anything, so such a verb reaches back over it.
    return verb if has_setting and noun.is_animate and verb.among("handling_verb") else link


def having(owner: Phrase, thing: Phrase, unlike: Phrase, *, negated: bool = False) -> Claim:
    """The claim that an owner has a thing: wears it, holds it or simply has it."""
    if thing.among("garment"):
        rest = f"wearing {full_name(thing)}"
    elif thing.among("body_part") and not negated:
        part = f"{thing.article} {as_text(thing.own_tokens)}".lstrip()
        return claim(owner, part, "have", unlike=unlike)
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
    if relation.preposition_among("beside") or relation.target.is_animate:
        return True
    if relation.verb is None:
        return False
    # "Looking at a desk" keeps its distance from it; "sitting at a desk" does not.
    return relation.preposition_among("towards") and not relation.verb_among("posture_verb")


def _starts_own_clause(thing: Phrase) -> bool:
    """Whether a "with" phrase places its own noun, as in "with a kite in the background"."""
    following, place = thing.next, thing.at(2)
    if following.among("marking_verb") and following.tag is not Tag.ING:
        return True
    if following.tag in (Tag.ING, Tag.PARTICIPLE):
        return not thing.is_animate
    return following.tag is Tag.PREPOSITION and (
        place.among("body_part", "backdrop") or place.tag is Tag.PRONOUN
    )


def _whose_thing(relation: Relation, thing: Phrase) -> list[Claim]:
    subject, target = relation.subject, relation.target
    if thing.is_setting or thing.is_possessed:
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
    return of_either(target, subject, full_name(thing), "have")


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
    if preposition not in _PLACING or relation.verb_among("contact_verb"):
        return []
    if thing.among("body_part", "abstract", "animal_gear", "backdrop"):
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
    return of_either(target, subject, f"{preposition} {full_name(thing)}") if holds_one else []


def _both_could(relation: Relation, verb: Phrase) -> bool:
    subject, target = relation.subject, relation.target
    if relation.verb_among("wearing_verb") or relation.preposition_among("enclosing"):
        return False
    if target.among("likeness"):
        return True
    if not target.is_animate:
        if _is_open_ground(target) or target.among("garment", "body_part"):
            return False
        if verb.among("coated_participle"):
            return True
        if not _sets_apart(relation):
            return False
        if target.is_unlisted and relation.verb_among("sight_verb", "distance_verb"):
            return True
        fits_a_thing = verb.among("motion_verb", "posture_verb", "state_participle", "emit_verb")
        return fits_a_thing and not relation.verb_among("contact_verb")
    if subject.is_person == target.is_person:
        return True
    if verb.among("animal_verb"):
        return False
    # A rider goes wherever the mount does.
    is_astride = relation.verb is None and not relation.preposition_among("beside")
    rides = relation.verb_among("contact_verb") or (is_astride and target.among("mount"))
    return not (rides and verb.among("motion_verb"))


def _both_things_could(relation: Relation, verb: Phrase) -> bool:
    """Whether a participle suits a lifeless subject too: "a sled by a van loaded with hay"."""
    subject, target = relation.subject, relation.target
    if any(_is_open_ground(noun) or noun.among("style") for noun in (subject, target)):
        return False
    if relation.preposition is not None and relation.preposition.text == "with":
        return subject.is_unlisted and target.is_animate
    if subject.among("vehicle") and target.among("vehicle"):
        return True
    if verb.among("agent_verb", "animal_verb") and verb.tag is Tag.ING:
        return subject.is_unlisted and (target.is_animate or target.is_unlisted)
    return verb.tag is Tag.PARTICIPLE or _sets_apart(relation)
