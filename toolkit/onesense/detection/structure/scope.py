"""How far a word reaches: over "and" and "or", or over several people."""

from onesense.detection.lexicon import words
from onesense.detection.phrases import REACH, Phrase
from onesense.detection.realisation import Claim, claim, full_name, quote, so_or_not
from onesense.detection.structure import clauses
from onesense.detection.structure.attachment import having
from onesense.detection.structure.clauses import Construction, acts_together, relation_to
from onesense.detection.tokens import Tag, Token

_KINDS = ("animate", "garment", "furniture", "food", "plant", "vehicle", "container", "building")


def leading_adjective(noun: Phrase) -> Construction | None:
    """In "striped socks and scarves", are the scarves striped?"""
    if (second := _joined_to(noun)) is None:
        return None
    first = _list_opener(noun)
    if first.complement and first.complement.is_plural and second.is_plural:
        first = first.complement  # "a crate of ripe figs and dates"
    adjective = _shareable_adjective(first)
    if adjective is None or second.opener or second.adjectives or second.is_possessed:
        return None
    # "Tall trees and birds singing": the second noun opens a description of its own.
    starts_anew = second.next.tag is Tag.ING and noun.previous.text == "with"
    if starts_anew or _is_fixed_pair(first, second) or not _alike(first, second, noun.previous):
        return None
    claims = so_or_not(second, _quality(adjective, second))
    return Construction("adjective_scope", adjective.start, second.end, claims)


def trailing_phrase(first: Phrase) -> Construction | None:
    """In "a clown and a dog juggling", or "... in a top hat", is the clown included?"""
    if (second := _joined_to(first)) is None or _is_fixed_pair(first, second):
        return None
    link, thing = second.next, second.at(2)
    # One article for both, or "his", makes the two a unit: "a boy and his dog".
    is_unit = second.is_possessed or (first.opener is not None and second.opener is None)
    if is_unit and not link.among("wearing_verb"):  # Even so, each dresses for themselves.
        return None
    is_action = link.tag is Tag.ING or link.among("state_participle")
    if is_action and _could_share_action(first, second, link):
        end = clauses.predicate_end(link)
        claims = so_or_not(first, quote(first.parsed, link.start, end), second)
        return Construction("verb_scope", first.start, end, claims)
    if thing.is_noun and _could_share_thing(first, second, link.text, thing):
        claims = [having(first, thing, second), having(first, thing, second, negated=True)]
    elif thing.is_noun and _could_share_place(first, second, link.text, thing):
        claims = so_or_not(first, f"{link.text} {full_name(thing)}", second)
    else:
        return None
    return Construction("phrase_scope", first.start, thing.end, claims)


def mixed_conjunctions(first: Phrase) -> Construction | None:
    """In "soup or salad and bread", does bread come with the soup?"""
    second, third = _joined_to(first), first.at(4)
    if not (second and third.is_noun and {first.next.text, second.next.text} == {"and", "or"}):
        return None
    # The grouping decides whether the noun beside "or" can appear on its own.
    alone, certain = (first, third) if first.next.text == "or" else (third, first)
    both = f"{full_name(certain)} and either {full_name(alone)} or {full_name(second)}"
    relation = relation_to(first)
    if relation and relation.verb and relation.verb.tag is Tag.VERB:
        actor, verb = relation.subject, relation.verb.head.lemma
        link = f"{relation.preposition.text} " if relation.preposition else ""
        only = claim(actor, link + full_name(alone), f"only {verb}")
        claims = [only, claim(actor, link + both, verb)]
    else:
        claims = [Claim("the picture", said, "show") for said in (f"only {full_name(alone)}", both)]
    return Construction("grouping", first.start, third.end, claims)


def quantifier(thing: Phrase) -> Construction | None:
    """In "two girls holding a balloon", is there one balloon, or one each?"""
    if thing.article not in ("a", "an") or thing.is_setting:
        return None
    if thing.is_person or any(token.among("huge") for token in thing.modifiers):
        return None  # It takes all of them to lift.
    relation = relation_to(thing)
    if relation is None or relation.preposition or not relation.verb_among("sharing_verb"):
        return None
    group = relation.subject
    is_counted = group.opener and group.opener.tag is Tag.NUMBER and group.is_plural
    is_several = is_counted or group.article in ("every", "all", "both", "several")
    if not (is_several and group.is_animate) or acts_together(thing.previous):
        return None
    claims = [
        Claim(f"each {group.head.lemma}", f"{relation.action} {which} {thing.text}")
        for which in ("the same", "a different")
    ]
    return Construction("quantifier", group.start, thing.end, claims)


def _joined_to(first: Phrase) -> Phrase | None:
    """The B of "A and B" or "A or B", where both name things."""
    second = first.at(2)
    if first.next.text not in ("and", "or") or not second.is_noun:
        return None
    is_no_thing = any(noun.head.is_style or noun.among("abstract") for noun in (first, second))
    return None if is_no_thing else second


def _list_opener(last: Phrase) -> Phrase:
    """The described noun that opens a list of bare plurals: "ripe figs, dates and plums"."""
    for noun in map(last.at, range(0, -REACH, -2)):
        if not (noun.is_noun and noun.is_plural) or noun.head.is_style:
            break
        if noun.adjectives:
            return noun
        if noun.opener or noun.previous.tag is not Tag.COMMA:
            break
    return last


def _quality(modifier: Token, noun: Phrase) -> str:
    if modifier.tag is Tag.ADJECTIVE:
        return modifier.text
    if modifier.among("material"):
        return f"made of {modifier.text}"
    return f"{modifier.text} {noun.text}" if noun.is_plural else f"a {modifier.text} {noun.text}"


def _shareable_adjective(phrase: Phrase) -> Token | None:
    if phrase.complement:
        return None
    visible = [
        token
        for token in phrase.modifiers
        if token in phrase.adjectives or token.among("form_noun")
        if token.text not in words("unshared_adjective") and not token.is_style
    ]
    return visible[-1] if visible else None


def _is_fixed_pair(first: Phrase, second: Phrase) -> bool:
    return f"{first.head.lemma}+{second.head.lemma}" in words("fixed_pair")


def _alike(first: Phrase, second: Phrase, before: Phrase) -> bool:
    """Whether one adjective would sit naturally on both nouns."""
    if any(noun.among("own_colour") for noun in (first, second)):
        return False
    if any(noun.among("body_part", "scenery") for noun in (first, second)):
        return first.is_plural and second.is_plural and before.text != "with"
    if any(first.among(kind) and second.among(kind) for kind in _KINDS):
        return True
    # After "with", unlike things are a list of features, each with its own description.
    if before.text == "with":
        return first.is_plural == second.is_plural and not second.among("fitting")
    return first.among("place") == second.among("place") or first.is_plural == second.is_plural


def _could_share_action(first: Phrase, second: Phrase, verb: Phrase) -> bool:
    if acts_together(verb) or (verb.head.lemma == "play" and verb.next.text == "with"):
        return False
    opens_clause = first.previous.is_break
    if first.is_animate and second.is_animate:
        # After "a man holding", the "and" more likely starts a second description.
        return opens_clause or first.previous.tag is not Tag.ING
    if any(noun.among("place", "scenery") for noun in (first, second)):
        return False
    return opens_clause and (not verb.among("posture_verb") or first.is_plural or first.is_unlisted)


def _could_share_thing(first: Phrase, second: Phrase, preposition: str, thing: Phrase) -> bool:
    if thing.is_possessed or thing.head.is_style or thing.is_setting:
        return False
    if first.is_animate and second.is_animate:
        is_worn = preposition == "in" and thing.among("garment")
        return is_worn or (preposition == "with" and not thing.is_person)
    if first.is_setting or second.is_setting or first.is_animate != second.is_animate:
        return thing.among("garment") and (first.is_unlisted or second.is_unlisted)
    return preposition == "with" and (first.previous.is_break or thing.among("pattern"))


def _could_share_place(first: Phrase, second: Phrase, preposition: str, thing: Phrase) -> bool:
    """Whether the place is so small that it may hold only the second: not a street or a park."""
    if preposition not in ("in", "inside", "on", "under") or first.is_animate != second.is_animate:
        return False
    if first.is_animate:
        return not thing.is_setting and not thing.head.is_style and not thing.is_possessed
    return preposition != "on" and thing.among("container")
