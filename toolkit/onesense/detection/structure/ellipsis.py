"""A noun added without its verb: "A fox follows a hen, a goose too"."""

from itertools import takewhile

from onesense.detection.lexicon import inflect
from onesense.detection.phrases import Phrase
from onesense.detection.realisation import Claim, claim, full_name, name, quote, so_or_not
from onesense.detection.structure.clauses import Construction, Relation, relation_to, subject_before
from onesense.detection.tokens import Tag

_COMPARING = ("than", "more than", "less than", "as much as")
# How many phrases before the noun that is compared its verb may stand.
_LONGEST_PREDICATE = 6


def added_noun(added: Phrase) -> Construction | None:
    does_the_same = _does_the_same(added)
    span = does_the_same or _remnant(added) or _afterthought(added)
    if not span or added.head.is_style or (relation := _last_relation(added)) is None:
        return None
    subject, target = name(relation.subject, added), name(relation.target, added)
    other = name(added, relation.target)
    as_subject = Claim(f"{subject} and {other}", f"{relation.action} {target}", plural=True)
    if does_the_same:
        its_own = f"{'other' if relation.target.is_plural else 'another'} {relation.target.text}"
        claims = [as_subject, claim(added, f"{relation.action} {its_own}")]
    else:
        as_target = claim(relation.subject, f"{relation.action} both {target} and {other}")
        claims = [as_subject, as_target] if added.is_animate else [as_target, as_subject]
    return Construction("ellipsis", *span, claims)


def comparison(added: Phrase) -> Construction | None:
    """In "a cat likes the boy more than the dog", is the dog liked, or does it like?"""
    than = added.previous
    if than.text not in _COMPARING or not added.next.is_break:
        return None
    # A comparative may stand between: "likes the boy better than".
    target = than.previous if than.previous.is_noun else than.at(-2)
    clause = takewhile(lambda phrase: not phrase.is_break, target.earlier[:_LONGEST_PREDICATE])
    verb = next((phrase for phrase in clause if phrase.is_verb or phrase.tag is Tag.BE), None)
    subject = verb and subject_before(verb)
    if not (target.is_noun and verb and subject) or subject.is_animate != added.is_animate:
        return None
    between = quote(added.parsed, verb.end, target.start)
    link = f"{between} " if between else ""
    base = "be" if verb.tag is Tag.BE else verb.head.lemma
    claims = [claim(subject, link + name(added), base), claim(added, link + name(target), base)]
    return Construction("comparison", than.start, added.end, claims)


def exception(added: Phrase) -> Construction | None:
    """In "a fox chases a hen but not a goose", is the goose not chased, or not chasing?"""
    if not (added.is_animate and _is_added(added) and added.next.is_break):
        return None
    nearby = added.parsed.between(added.previous.start, added.next.start)
    negation = next((token for token in nearby if token.text == "not"), None)
    if not (negation and (relation := _last_relation(added)) and relation.verb):
        return None
    claims = [
        claim(relation.subject, f"not {relation.action} {name(added, relation.target)}"),
        claim(added, f"not {relation.action} {name(relation.target, added)}"),
    ]
    start, end = min(negation.start, added.start), max(negation.end, added.end)
    return Construction("ellipsis", start, end, claims)


def gap(added: Phrase) -> Construction | None:
    """In "a boy holds a kite and a girl a ball", or "... a girl too", the verb is only implied."""
    if not (_is_added(added) and added.is_animate):
        return None
    earlier = added.at(-2), added.at(-3)
    if all(phrase.is_noun for phrase in earlier):
        return None  # "gives a cat a fish and a dog a bone" repeats both objects
    thing, relation = added.next, _last_relation(added)
    verb = next((phrase for phrase in earlier if phrase.is_verb), None)
    if thing.is_noun and thing.opener and relation and relation.verb:
        action, end = f"{relation.action} {full_name(thing)}", thing.end
    elif verb and not relation and (span := _does_the_same(added) or _remnant(added)):
        # In "a clown juggling, a mime too", the mime may only be there.
        action, end = inflect(verb.head.lemma, "VBG"), span[1]
    else:
        return None
    return Construction("ellipsis", added.start, end, so_or_not(added, action))


def denial(added: Phrase) -> Construction | None:
    """In "a cat wears a hat, the dog doesn't", is the dog shown without one, or left out?"""
    auxiliary, stop = added.next, added.at(2)
    if added.index < 2 or not (_is_added(added) and auxiliary.among("auxiliary") and stop.is_break):
        return None
    trailing = added.parsed.between(auxiliary.end, stop.start)
    if [token.text for token in trailing] != ["not"]:
        return None
    claims = so_or_not(added, "in the picture")
    return Construction("ellipsis", added.start, trailing[0].end, claims)


def _is_added(noun: Phrase) -> bool:
    return noun.previous.is_break or noun.previous.tag is Tag.CONJUNCTION


def _remnant(noun: Phrase) -> tuple[int, int] | None:
    """The span of "also a goose" or "a goose too", where the noun makes up its whole clause."""
    if not _is_added(noun) or noun.next.tag in (Tag.VERB, Tag.BE, Tag.ING):
        return None
    # Commas may set the adverb off: "Also, a goose" and "a goose, too".
    start = noun.at(-2).end if noun.previous.tag is Tag.COMMA else noun.previous.start
    last = noun.at(2) if noun.next.tag is Tag.COMMA else noun.next
    for token in noun.parsed.between(start, last.start):
        if token.among("additive"):
            return min(token.start, noun.start), max(token.end, noun.end)
    return None


def _afterthought(noun: Phrase) -> tuple[int, int] | None:
    """The span of a lone animal or person tacked on to a clause: "feeds the cat, and the dog"."""
    link, target = noun.previous, noun.at(-3)
    if link.text != "and" or not (link.previous.is_break and noun.next.is_break):
        return None
    relation = relation_to(target) if target.is_animate and noun.is_animate else None
    return (link.start, noun.end) if relation and relation.verb else None


def _does_the_same(noun: Phrase) -> tuple[int, int] | None:
    """The span of "so does a goose" or "a goose does too"."""
    if noun.previous.among("so_does"):
        return noun.previous.start, noun.end
    return (noun.start, noun.next.end) if noun.next.among("does_too") else None


def _last_relation(noun: Phrase) -> Relation | None:
    """The nearest earlier relation with a verb, or without one if there is none."""
    relations = [found for each in noun.earlier if each.is_noun and (found := relation_to(each))]
    verbless = (relation for relation in relations if relation.preposition_among("beside"))
    return next((relation for relation in relations if relation.verb), next(verbless, None))
