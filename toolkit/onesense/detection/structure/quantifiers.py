"""One thing among several people, or one each: "two girls holding a balloon"."""

from collections.abc import Iterator

from onesense.detection.ambiguity import Ambiguity
from onesense.detection.phrases import Parse, Phrase
from onesense.detection.realisation import Claim
from onesense.detection.structure.clauses import acts_together, relation_to, structural
from onesense.detection.tokens import Tag


def find_quantifiers(parsed: Parse) -> Iterator[Ambiguity]:
    for index, thing in parsed.nouns():
        if thing.opener is None or thing.opener.text not in ("a", "an") or thing.is_setting:
            continue
        if thing.is_person or any(token.among("huge") for token in thing.modifiers):
            continue  # It takes all of them to lift.
        relation = relation_to(parsed, index)
        if relation is None or relation.preposition or not relation.verb_among("sharing_verb"):
            continue
        if not _is_counted(relation.subject) or acts_together(parsed, index - 1):
            continue
        member = relation.subject.head.lemma
        claims = [
            Claim(f"each {member}", f"{relation.action} {which} {thing.text}")
            for which in ("the same", "a different")
        ]
        yield structural(parsed, "quantifier", relation.subject.start, thing.end, claims)


def _is_counted(subject: Phrase) -> bool:
    opener = subject.opener
    if opener is None or not subject.is_animate:
        return False
    is_several = opener.tag is Tag.NUMBER and subject.is_plural
    return is_several or opener.text in ("every", "all", "both", "several")
