"""The detector that needs no model: every rule, run over one prompt."""

from dataclasses import replace

from onesense.detection.ambiguity import Findings
from onesense.detection.english import check_english
from onesense.detection.identity import find_open_identities
from onesense.detection.lexical import find_homonyms
from onesense.detection.phrases import Parse, parse_scene
from onesense.detection.risks import find_risks
from onesense.detection.structure import find_structural

# Rules cannot weigh one find against another, so these only put the kinds in order.
_CONFIDENCE = {"structural": 0.7, "lexical": 0.6, "identity": 0.5}


class RuleDetector:
    def find(self, prompt: str) -> Findings:
        return apply_rules(parse_scene(prompt))


def apply_rules(parsed: Parse) -> Findings:
    check_english(parsed)
    found = [*find_structural(parsed), *find_homonyms(parsed), *find_open_identities(parsed)]
    return Findings(
        parsed.prompt,
        tuple(replace(ambiguity, confidence=_CONFIDENCE[ambiguity.kind]) for ambiguity in found),
        tuple(find_risks(parsed)),
    )
