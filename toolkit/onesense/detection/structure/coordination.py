"""How far a word reaches over "and" and "or"."""

from collections.abc import Iterator

from onesense.detection.ambiguity import Ambiguity
from onesense.detection.phrases import Parse, Phrase
from onesense.detection.realisation import Claim, claim, full_name, quote
from onesense.detection.structure.attachment import having
from onesense.detection.structure.clauses import (
    REACH,
    acts_together,
    predicate_end,
    relation_to,
    structural,
)
from onesense.detection.tokens import Tag, Token
from onesense.detection.wordlists import words

_KINDS = ("animate", "garment", "furniture", "food", "plant", "vehicle", "container", "building")


def find_adjective_scope(parsed: Parse) -> Iterator[Ambiguity]:
    """In "striped socks and scarves", are the scarves striped?"""
    for index, first, second in _pairs(parsed):
        first = _list_opener(parsed, index)
        if first.complement and first.complement.is_plural and second.is_plural:
            first = first.complement  # "a crate of ripe figs and dates"
        adjective = _shareable_adjective(first)
        if adjective is None or second.opener or second.adjectives or second.is_possessed:
            continue
        if _is_fixed_pair(first, second) or not _alike(first, second, parsed.at(index - 1)):
            continue
        # "Tall trees and birds singing": the second noun opens a description of its own.
        if parsed.at(index + 3).tag is Tag.ING and parsed.at(index - 1).text == "with":
            continue
        quality = _quality(adjective, second)
        claims = [claim(second, quality), claim(second, f"not {quality}")]
        yield structural(parsed, "adjective_scope", adjective.start, second.end, claims)


def find_trailing_scope(parsed: Parse) -> Iterator[Ambiguity]:
    """In "a clown and a dog juggling", or "... in a top hat", is the clown included?"""
    for index, first, second in _pairs(parsed):
        # One article for both, or "his", makes the two a unit: "a boy and his dog".
        is_unit = second.is_possessed or (first.opener is not None and second.opener is None)
        link, thing = parsed.at(index + 3), parsed.at(index + 4)
        # Even so, each of them dresses for themselves.
        if (is_unit and not link.among("wearing_verb")) or _is_fixed_pair(first, second):
            continue
        is_action = link.tag is Tag.ING or link.among("state_participle")
        if is_action and _could_share_action(parsed, index):
            end = predicate_end(parsed, index + 3)
            action = quote(parsed, link.start, end)
            claims = [claim(first, said, unlike=second) for said in (action, f"not {action}")]
            yield structural(parsed, "verb_scope", first.start, end, claims)
        elif thing.is_noun and _could_share_thing(parsed, index):
            claims = [having(first, thing, second), having(first, thing, second, negated=True)]
            yield structural(parsed, "phrase_scope", first.start, thing.end, claims)
        elif thing.is_noun and _could_share_place(first, second, link.text, thing):
            place = f"{link.text} {full_name(thing)}"
            claims = [claim(first, said, unlike=second) for said in (place, f"not {place}")]
            yield structural(parsed, "phrase_scope", first.start, thing.end, claims)


def find_mixed_conjunctions(parsed: Parse) -> Iterator[Ambiguity]:
    """In "soup or salad and bread", does bread come with the soup?"""
    for index, first, second in _pairs(parsed):
        links, third = (parsed.at(index + 1).text, parsed.at(index + 3).text), parsed.at(index + 4)
        if not third.is_noun or links not in (("or", "and"), ("and", "or")):
            continue
        # The grouping decides whether the noun beside "or" can appear on its own.
        alone, certain = (first, third) if links[0] == "or" else (third, first)
        both = f"{full_name(certain)} and either {full_name(alone)} or {full_name(second)}"
        relation = relation_to(parsed, index)
        if relation and relation.verb and relation.verb.tag is Tag.VERB:
            verb = relation.verb.head.lemma
            link = f"{relation.preposition.text} " if relation.preposition else ""
            actor = relation.subject
            claims = [
                claim(actor, link + full_name(alone), f"only {verb}"),
                claim(actor, link + both, verb),
            ]
        else:
            claims = [
                Claim("the picture", f"only {full_name(alone)}", "show"),
                Claim("the picture", both, "show"),
            ]
        yield structural(parsed, "grouping", first.start, third.end, claims)


def _pairs(parsed: Parse) -> Iterator[tuple[int, Phrase, Phrase]]:
    """Each "A and B" or "A or B" that names things, with the index of A."""
    for index, first in parsed.nouns():
        second = parsed.at(index + 2)
        if parsed.at(index + 1).text not in ("and", "or") or not second.is_noun:
            continue
        if not any(noun.head.is_style or noun.among("abstract") for noun in (first, second)):
            yield index, first, second


def _list_opener(parsed: Parse, index: int) -> Phrase:
    """The described noun that opens a list of bare plurals: "ripe figs, dates and plums"."""
    for position in range(index, max(index - REACH, -1), -2):
        noun = parsed.at(position)
        if not (noun.is_noun and noun.is_plural) or noun.head.is_style:
            break
        if noun.adjectives:
            return noun
        if noun.opener or parsed.at(position - 1).tag is not Tag.COMMA:
            break
    return parsed.at(index)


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


def _could_share_action(parsed: Parse, index: int) -> bool:
    first, second, verb = parsed.at(index), parsed.at(index + 2), parsed.at(index + 3)
    if acts_together(parsed, index + 3):
        return False
    if verb.head.lemma == "play" and parsed.at(index + 4).text == "with":
        return False
    opens_clause = parsed.ends_clause(index - 1)
    if first.is_animate and second.is_animate:
        # After "a man holding", the "and" more likely starts a second description.
        return opens_clause or parsed.at(index - 1).tag is not Tag.ING
    if any(noun.among("place", "scenery") for noun in (first, second)):
        return False
    return opens_clause and (not verb.among("posture_verb") or first.is_plural or first.is_unlisted)


def _could_share_thing(parsed: Parse, index: int) -> bool:
    first, second, thing = (parsed.at(index + step) for step in (0, 2, 4))
    preposition = parsed.at(index + 3).text
    if thing.is_possessed or thing.head.is_style or thing.among("place", "scenery", "abstract"):
        return False
    if first.is_animate and second.is_animate:
        is_worn = preposition == "in" and thing.among("garment")
        return is_worn or (preposition == "with" and not thing.is_person)
    if first.is_setting or second.is_setting or first.is_animate != second.is_animate:
        return thing.among("garment") and (first.is_unlisted or second.is_unlisted)
    opens_clause = parsed.ends_clause(index - 1)
    return preposition == "with" and (opens_clause or thing.among("pattern"))


def _could_share_place(first: Phrase, second: Phrase, preposition: str, thing: Phrase) -> bool:
    """Whether the place is so small that it may hold only the second: not a street or a park."""
    if preposition not in ("in", "inside", "on", "under") or first.is_animate != second.is_animate:
        return False
    if first.is_animate:
        return not thing.is_setting and not thing.head.is_style and not thing.is_possessed
    return preposition != "on" and thing.among("container")
