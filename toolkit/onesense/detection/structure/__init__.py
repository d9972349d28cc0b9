"""Ambiguities of structure: which words belong with which."""

from collections.abc import Iterator

from onesense.detection.ambiguity import Ambiguity
from onesense.detection.phrases import Parse
from onesense.detection.realisation import is_sentence
from onesense.detection.structure import attachment, compounds, ellipsis, pronouns, scope

# A rule takes a noun, and gives the `Construction` that it is part of, if any. Those that misfire
# least come first, since only the first question may get asked.
_RULES = (
    ellipsis.added_noun,
    ellipsis.comparison,
    ellipsis.exception,
    ellipsis.gap,
    ellipsis.denial,
    pronouns.pronoun,
    scope.mixed_conjunctions,
    attachment.relative_clause,
    attachment.participle,
    attachment.prepositional_phrase,
    scope.leading_adjective,
    scope.trailing_phrase,
    compounds.compound,
    scope.quantifier,
    attachment.depiction,
)


def find_structural(parsed: Parse) -> Iterator[Ambiguity]:
    """The readings of each are a construction's claims, and its question asks about the first."""
    for rule in _RULES:
        phrases = parsed.phrases if rule is pronouns.pronoun else parsed.nouns
        for kind, start, end, claims in filter(None, map(rule, phrases)):
            readings = tuple(c.reading("structural", kind, str(n)) for n, c in enumerate(claims, 1))
            if len(readings) > 1 and all(is_sentence(reading.question) for reading in readings):
                span = parsed.prompt[start:end]
                yield Ambiguity("structural", span, start, end, readings[0].question, readings)
