"""From a judge's verdict on an image to whether to deliver it."""

from dataclasses import dataclass, field
from typing import TypedDict

from onesense.checks.expectations import Expectation
from onesense.core.nouns import DUPLICATE, Case, Region
from onesense.judges import UNWANTED, Assessment
from onesense.stats.metrics import duplicate_score, word_of


class ScoreJson(TypedDict):
    value: float
    ok: bool
    shows: list[str]
    duplicate: float | None
    unwanted: list[str]
    reasons: list[str]
    notes: list[str]


@dataclass(frozen=True)
class Score:
    """An image against its prompt. `value` is from 0 to 1, and `reasons` say why it is not `ok`.

    `shows` lists the word senses that are seen. `duplicate` is the score of a word's second sense,
    or None where the prompt has no homonym. `unwanted` lists the denied or avoided things that are
    seen. `notes` say what was not checked, and `error` why the judge gave no verdict.
    """

    value: float
    ok: bool
    shows: list[str] = field(default_factory=list)
    duplicate: float | None = None
    unwanted: list[str] = field(default_factory=list)
    reasons: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    error: str | None = None
    # What the judge was given, its score for each reading, and where it saw each sense.
    case: Case | None = field(default=None, repr=False)
    scores: dict[str, float] = field(default_factory=dict, repr=False)
    regions: dict[str, Region] = field(default_factory=dict, repr=False)

    def as_json(self) -> ScoreJson:
        return {
            "value": round(self.value, 6),
            "ok": self.ok,
            "shows": self.shows,
            "duplicate": None if self.duplicate is None else round(self.duplicate, 6),
            "unwanted": self.unwanted,
            "reasons": self.reasons,
            "notes": self.notes,
        }


def decide(expected: Expectation, found: Assessment, threshold: float) -> Score:
    """The value is how well the image follows its prompt, and at most 1 less its worst fault."""
    case, scores, notes = expected.case, found.scores, [*expected.notes, *found.warnings]
    if found.error:
        reasons = [f"The judge gave no verdict: {found.error}."]
        return Score(0.0, False, reasons=reasons, notes=notes, error=found.error)
    duplicate = duplicate_score(case, scores)
    if scores.keys() == {DUPLICATE}:
        reasons = ["It shows a word in two senses."] * (scores[DUPLICATE] >= threshold)
        notes.append("This judge looks for duplicates and nothing else.")
        return Score(1 - scores[DUPLICATE], not reasons, [], duplicate, [], reasons, notes)
    shown = [reading for reading in case.readings if scores[reading.id] >= threshold]
    senses = [reading for reading in shown if reading.kind == "lexical"]
    unwanted = [reading for reading in shown if reading.group == UNWANTED]
    reasons = []
    for group in dict.fromkeys(sense.group for sense in senses):
        first, *others = sorted(
            (s for s in senses if s.group == group), key=lambda s: -scores[s.id]
        )
        word = word_of(case, first)
        if others:
            reasons += [f'It shows "{word}" in two senses: {first.phrase}, and {others[0].phrase}.']
        elif first.id in expected.ruled_out:
            reasons += [f'It shows "{word}" as {first.phrase}, which the prompt rules out.']
    reasons += [f"It shows {thing.phrase}, which is unwanted." for thing in unwanted]
    follows = max(scores[reading] for reading in expected.wanted)
    reasons += ["It does not show what the prompt asks for."] * (follows < threshold)
    barred = [r.id for r in case.readings if r.group == UNWANTED or r.id in expected.ruled_out]
    return Score(
        value=min(follows, 1 - max([duplicate or 0, *(scores[reading] for reading in barred)])),
        ok=not reasons,
        shows=[sense.id for sense in senses],
        duplicate=duplicate,
        unwanted=[thing.phrase for thing in unwanted],
        reasons=reasons,
        notes=notes,
        case=case,
        scores=scores,
        regions=found.regions,
    )
