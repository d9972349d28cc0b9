"""The chance of each sense of a homonym, and of none of them."""

from dataclasses import dataclass

import numpy as np

from onesense.detection import sense_grammar as grammar
from onesense.detection.fitted import chance, log_odds
from onesense.detection.sense_evidence import GRAMMAR_HINTS, SenseEvidence
from onesense.detection.sense_vectors import Vectors

# A sense that leads by less than this cosine is within the encoder's noise.
_LEAST_LEAD = 0.02
_WHEN_STATED = 0.97
SURE = 0.85


@dataclass(frozen=True)
class Chances:
    """`listed` add up to 1, and hold unless the word is used in `none` of its senses.

    `stated` is the sense that grammar or a denial spells out. The scene `says_nothing` where it
    leaves each sense its share among writers.
    """

    listed: Vectors
    none: float
    stated: int | None = None
    says_nothing: bool = False

    @property
    def likeliest(self) -> int:
        return int(self.listed.argmax())

    @property
    def is_settled(self) -> bool:
        return not self.says_nothing and self.listed.max() >= SURE and self.none < 0.5


def chances_from(evidence: SenseEvidence) -> Chances:
    mention, model = evidence.mention, evidence.model
    none = chance(f"{model}.none", evidence.for_none)
    allowed = np.array([sense.id not in evidence.denied for sense in mention.senses])
    shares = np.array([sense.share for sense in mention.senses], np.float32)
    if allowed.sum() == 1:
        return Chances(allowed.astype(np.float32), none, int(allowed.argmax()))
    if allowed.all() and _says_nothing(evidence, int(shares.argmax())):
        return Chances(shares, none, says_nothing=True)
    odds = np.where(allowed, log_odds(f"{model}.sense", evidence.for_senses), -np.inf)
    listed = np.exp(odds - np.logaddexp.reduce(odds))
    stated, weight = grammar.spelled_out(mention), _WHEN_STATED
    if stated is None:
        stated = grammar.acting_creature(mention)
        weight = weight if grammar.acts_alone(mention) else 0.5
    if stated is None or not allowed[stated]:
        return Chances(listed, none)
    listed = (1 - weight) * listed + weight * (np.arange(len(listed)) == stated)
    return Chances(listed, none, stated if weight == _WHEN_STATED else None)


def _says_nothing(evidence: SenseEvidence, usual: int) -> bool:
    """Both the grammar and the encoder must find nothing, since either may miss a hint."""
    mention, scene = evidence.mention, evidence.scene
    return not (
        scene.bearing_on(mention.token, scene.specific)
        or any(denial.is_absent or denial.corrects for denial in scene.denials)
        or mention.is_tied
        or mention.is_name
        or grammar.may_be_a_name(mention)
        or (mention.phrase and mention.phrase.is_possessed)
        or mention.parsed.lettering
        or (mention.before and not evidence.encode)
        or any(np.ptp(evidence.for_senses[hint]) for hint in GRAMMAR_HINTS)
        or evidence.lead_over(usual) >= _LEAST_LEAD
    )
