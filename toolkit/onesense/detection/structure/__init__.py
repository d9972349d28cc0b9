"""Ambiguities of structure: which words belong with which."""

from onesense.detection.ambiguity import Ambiguity
from onesense.detection.phrases import Parse
from onesense.detection.realisation import is_sentence
from onesense.detection.structure.attachment import find_participles, find_prepositions
from onesense.detection.structure.comparisons import find_comparisons
from onesense.detection.structure.compounds import find_compounds
from onesense.detection.structure.coordination import (
    find_adjective_scope,
    find_mixed_conjunctions,
    find_trailing_scope,
)
from onesense.detection.structure.depictions import find_depictions
from onesense.detection.structure.ellipsis import (
    find_denials,
    find_ellipses,
    find_exceptions,
    find_gaps,
)
from onesense.detection.structure.pronouns import find_pronouns
from onesense.detection.structure.quantifiers import find_quantifiers
from onesense.detection.structure.relatives import find_relatives

# The rules that misfire least come first, since only the first question may get asked.
_RULES = (
    find_ellipses,
    find_comparisons,
    find_exceptions,
    find_gaps,
    find_denials,
    find_pronouns,
    find_mixed_conjunctions,
    find_relatives,
    find_participles,
    find_prepositions,
    find_adjective_scope,
    find_trailing_scope,
    find_compounds,
    find_quantifiers,
    find_depictions,
)


def find_structural(parsed: Parse) -> list[Ambiguity]:
    found = (ambiguity for rule in _RULES for ambiguity in rule(parsed))
    return [
        ambiguity
        for ambiguity in found
        if all(is_sentence(reading.question) for reading in ambiguity.readings)
    ]
