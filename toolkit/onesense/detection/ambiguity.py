"""What detection reports."""

from dataclasses import dataclass
from typing import Literal, TypedDict

from onesense.core.nouns import Reading

AmbiguityKind = Literal["lexical", "structural", "identity"]


class AmbiguityJson(TypedDict):
    kind: AmbiguityKind
    span: str
    start: int
    end: int
    question: str
    readings: list[str]
    confidence: float


class RiskJson(TypedDict):
    span: str
    start: int
    end: int
    intended: str
    rival: str


class FindingsJson(TypedDict):
    prompt: str
    ambiguities: list[AmbiguityJson]
    risks: list[RiskJson]


@dataclass(frozen=True)
class Ambiguity:
    """A stretch of a prompt, `prompt[start:end]`, that can be drawn in more than one way.

    `confidence`, from 0 to 1, says how well worth asking the question is. `likeliest` is the sense
    that a lexical ambiguity's writer most probably means. Other kinds have none.
    """

    kind: AmbiguityKind
    span: str
    start: int
    end: int
    question: str
    readings: tuple[Reading, ...]
    confidence: float = 0.5
    likeliest: Reading | None = None

    @property
    def is_alarm(self) -> bool:
        """Whether the prompt may be misread. A person's open looks are only a choice on offer."""
        return self.kind != "identity"

    def as_json(self) -> AmbiguityJson:
        """Each reading is given as the text that would settle it."""
        return {
            "kind": self.kind,
            "span": self.span,
            "start": self.start,
            "end": self.end,
            "question": self.question,
            "readings": [reading.phrase for reading in self.readings],
            "confidence": self.confidence,
        }


@dataclass(frozen=True)
class Risk:
    """A word that readers take as `intended`, in a scene that leads models to draw `rival` too."""

    span: str
    start: int
    end: int
    intended: Reading
    rival: Reading

    def as_json(self) -> RiskJson:
        return {
            "span": self.span,
            "start": self.start,
            "end": self.end,
            "intended": self.intended.phrase,
            "rival": self.rival.phrase,
        }


@dataclass(frozen=True)
class Findings:
    """A prompt's ambiguities, the most useful first, and its duplication risks."""

    prompt: str
    ambiguities: tuple[Ambiguity, ...] = ()
    risks: tuple[Risk, ...] = ()

    @property
    def alarms(self) -> tuple[Ambiguity, ...]:
        """The lexical and structural ambiguities."""
        return tuple(ambiguity for ambiguity in self.ambiguities if ambiguity.is_alarm)

    def as_json(self) -> FindingsJson:
        return {
            "prompt": self.prompt,
            "ambiguities": [ambiguity.as_json() for ambiguity in self.ambiguities],
            "risks": [risk.as_json() for risk in self.risks],
        }
