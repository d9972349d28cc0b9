"""A noun after "than", which may stand in for the subject or for the target."""

from collections.abc import Iterator

from onesense.detection.ambiguity import Ambiguity
from onesense.detection.phrases import Parse
from onesense.detection.realisation import claim, name, quote
from onesense.detection.structure.clauses import structural, subject_before
from onesense.detection.tokens import Tag

_COMPARING = ("than", "more than", "less than", "as much as")
# How many phrases may stand between the verb and the noun that is compared.
_LONGEST_PREDICATE = 7


def find_comparisons(parsed: Parse) -> Iterator[Ambiguity]:
    """In "a cat likes the boy more than the dog", is the dog liked, or does it like?"""
    for index, added in parsed.nouns():
        than = parsed.at(index - 1)
        if than.text not in _COMPARING or not parsed.ends_clause(index + 1):
            continue
        # A comparative may stand between: "likes the boy better than".
        position = index - 2 if parsed.at(index - 2).is_noun else index - 3
        target, verb_index = parsed.at(position), _verb_before(parsed, position)
        if not target.is_noun or verb_index is None:
            continue
        verb, subject = parsed.at(verb_index), subject_before(parsed, verb_index)
        if subject is None or subject.is_animate != added.is_animate:
            continue
        between = quote(parsed, verb.end, target.start)
        link = f"{between} " if between else ""
        base = "be" if verb.tag is Tag.BE else verb.head.lemma
        claims = [
            claim(subject, link + name(added), base),
            claim(added, link + name(target), base),
        ]
        yield structural(parsed, "comparison", than.start, added.end, claims)


def _verb_before(parsed: Parse, index: int) -> int | None:
    for earlier in range(index - 1, index - _LONGEST_PREDICATE, -1):
        if parsed.ends_clause(earlier):
            break
        if parsed.at(earlier).is_verb or parsed.at(earlier).tag is Tag.BE:
            return earlier
    return None
