"""A noun added without its verb: "A fox follows a hen, a goose too"."""

from collections.abc import Iterator

from onesense.detection.ambiguity import Ambiguity
from onesense.detection.lexicon import inflect
from onesense.detection.phrases import Parse
from onesense.detection.realisation import Claim, claim, full_name, name
from onesense.detection.structure.clauses import REACH, Relation, relation_to, structural
from onesense.detection.tokens import Tag


def find_ellipses(parsed: Parse) -> Iterator[Ambiguity]:
    for index, added in parsed.nouns():
        if added.head.is_style:
            continue
        if does_the_same := _does_the_same(parsed, index):
            start, end = does_the_same
        elif remnant := _remnant(parsed, index) or _afterthought(parsed, index):
            start, end = remnant
        else:
            continue
        if (relation := _last_relation(parsed, index)) is None:
            continue
        subject, target = name(relation.subject, added), name(relation.target, added)
        other = name(added, relation.target if added.text == relation.target.text else None)
        as_subject = Claim(f"{subject} and {other}", f"{relation.action} {target}", plural=True)
        if does_the_same:
            its_own = (
                f"{'other' if relation.target.is_plural else 'another'} {relation.target.text}"
            )
            claims = [as_subject, claim(added, f"{relation.action} {its_own}")]
        else:
            as_target = claim(relation.subject, f"{relation.action} both {target} and {other}")
            claims = [as_subject, as_target] if added.is_animate else [as_target, as_subject]
        yield structural(parsed, "ellipsis", start, end, claims)


def find_exceptions(parsed: Parse) -> Iterator[Ambiguity]:
    """In "a fox chases a hen but not a goose", is the goose not chased, or not chasing?"""
    for index, added in parsed.nouns():
        before = parsed.at(index - 1)
        if not added.is_animate or not parsed.ends_clause(index + 1):
            continue
        if not (parsed.ends_clause(index - 1) or before.tag is Tag.CONJUNCTION):
            continue
        nearby = parsed.between(before.start, parsed.at(index + 1).start)
        negation = next((token for token in nearby if token.text == "not"), None)
        relation = _last_relation(parsed, index) if negation else None
        if negation is None or relation is None or relation.verb is None:
            continue
        claims = [
            claim(relation.subject, f"not {relation.action} {name(added, relation.target)}"),
            claim(added, f"not {relation.action} {name(relation.target, added)}"),
        ]
        start, end = min(negation.start, added.start), max(negation.end, added.end)
        yield structural(parsed, "ellipsis", start, end, claims)


def find_gaps(parsed: Parse) -> Iterator[Ambiguity]:
    """In "a boy holds a kite and a girl a ball", or "... a girl too", the verb is only implied."""
    for index, added in parsed.nouns():
        thing = parsed.at(index + 1)
        opens = parsed.ends_clause(index - 1) or parsed.at(index - 1).tag is Tag.CONJUNCTION
        if not (opens and added.is_animate):
            continue
        if parsed.at(index - 2).is_noun and parsed.at(index - 3).is_noun:
            continue  # "gives a cat a fish and a dog a bone" repeats both objects
        relation = _last_relation(parsed, index)
        if thing.is_noun and thing.opener and relation and relation.verb:
            action, end = f"{relation.action} {full_name(thing)}", thing.end
        elif relation is None and (found := _bare_action(parsed, index)):
            action, end = found
        else:
            continue
        claims = [claim(added, said) for said in (action, f"not {action}")]
        yield structural(parsed, "ellipsis", added.start, end, claims)


def _bare_action(parsed: Parse, index: int) -> tuple[str, int] | None:
    """The verb and end of "a clown juggling, a mime too", where the mime may only be there."""
    if (remnant := _does_the_same(parsed, index) or _remnant(parsed, index)) is None:
        return None
    earlier = (parsed.at(index - step) for step in (2, 3))
    verb = next((phrase for phrase in earlier if phrase.is_verb), None)
    return (inflect(verb.head.lemma, "VBG"), remnant[1]) if verb else None


def _remnant(parsed: Parse, index: int) -> tuple[int, int] | None:
    """The span of "also a goose" or "a goose too", where the noun makes up its whole clause."""
    noun, before = parsed.at(index), parsed.at(index - 1)
    if not (parsed.ends_clause(index - 1) or before.tag is Tag.CONJUNCTION):
        return None
    if parsed.at(index + 1).tag in (Tag.VERB, Tag.BE, Tag.ING):
        return None
    # Commas may set the adverb off: "Also, a goose" and "a goose, too".
    start = parsed.at(index - 2).end if before.tag is Tag.COMMA else before.start
    last = index + 2 if parsed.at(index + 1).tag is Tag.COMMA else index + 1
    for token in parsed.between(start, parsed.at(last).start):
        if token.among("additive"):
            return min(token.start, noun.start), max(token.end, noun.end)
    return None


def _afterthought(parsed: Parse, index: int) -> tuple[int, int] | None:
    """The span of a lone animal or person tacked on to a clause: "feeds the cat, and the dog"."""
    noun, link = parsed.at(index), parsed.at(index - 1)
    if link.text != "and" or not parsed.ends_clause(index - 2) or not parsed.ends_clause(index + 1):
        return None
    relation = relation_to(parsed, index - 3) if parsed.at(index - 3).is_noun else None
    if relation and relation.verb and relation.target.is_animate and noun.is_animate:
        return link.start, noun.end
    return None


def _does_the_same(parsed: Parse, index: int) -> tuple[int, int] | None:
    """The span of "so does a goose" or "a goose does too"."""
    noun, before, after = parsed.at(index), parsed.at(index - 1), parsed.at(index + 1)
    if before.among("so_does"):
        return before.start, noun.end
    if after.among("does_too"):
        return noun.start, after.end
    return None


def _last_relation(parsed: Parse, index: int) -> Relation | None:
    """The nearest earlier relation with a verb, or without one if there is none."""
    relations = [
        relation
        for earlier in range(index - 1, max(index - REACH, -1), -1)
        if parsed.at(earlier).is_noun and (relation := relation_to(parsed, earlier))
    ]
    verbless = (relation for relation in relations if relation.preposition_among("beside"))
    return next((relation for relation in relations if relation.verb), next(verbless, None))


def find_denials(parsed: Parse) -> Iterator[Ambiguity]:
    """In "a cat wears a hat, the dog doesn't", is the dog shown without one, or left out?"""
    for index, added in parsed.nouns():
        auxiliary = parsed.at(index + 1)
        opens = parsed.ends_clause(index - 1) or parsed.at(index - 1).tag is Tag.CONJUNCTION
        if index < 2 or not opens or not auxiliary.among("auxiliary"):
            continue
        trailing = parsed.between(auxiliary.end, parsed.at(index + 2).start)
        if parsed.ends_clause(index + 2) and [token.text for token in trailing] == ["not"]:
            claims = [claim(added, said) for said in ("in the picture", "not in the picture")]
            yield structural(parsed, "ellipsis", added.start, trailing[0].end, claims)
