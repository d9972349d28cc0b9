"""What detection reports."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, TypedDict

from onesense.core.nouns import Reading
from onesense.detection.phrases import Parse, parse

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


class SensesJson(TypedDict):
    word: str
    span: str
    start: int
    end: int
    chances: dict[str, float]


class UnwantedJson(TypedDict):
    span: str
    start: int
    end: int
    thing: str


class FindingsJson(TypedDict):
    prompt: str
    ambiguities: list[AmbiguityJson]
    risks: list[RiskJson]
    senses: list[SensesJson]
    unwanted: list[UnwantedJson]
    notes: list[str]


@dataclass(frozen=True)
class Ambiguity:
    """A stretch of a prompt, `prompt[start:end]`, that can be drawn in more than one way.

    `confidence`, from 0 to 1, says how well worth asking the question is. `likeliest` is the sense
    that a lexical ambiguity's writer most probably means. Other kinds have none. Where the scene
    `leans` to that sense without settling it, the guard asks or reports, and never guesses.
    """

    kind: AmbiguityKind
    span: str
    start: int
    end: int
    question: str
    readings: tuple[Reading, ...]
    confidence: float = 0.5
    likeliest: Reading | None = None
    leans: bool = False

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

    def __str__(self) -> str:
        return f'"{self.span}" means {self.intended.phrase}; models may add {self.rival.phrase}.'

    def as_json(self) -> RiskJson:
        return {
            "span": self.span,
            "start": self.start,
            "end": self.end,
            "intended": self.intended.phrase,
            "rival": self.rival.phrase,
        }


@dataclass(frozen=True)
class WordSenses:
    """The chance of each sense of the homonym `word` at `prompt[start:end]`, by reading id.

    What the chances leave of 1 is for "none of these", as in a name or an idiom. `meant` is the
    sense that the prompt settles, if it does. The word is `worth_judging` where one of its senses
    is to be drawn and a second is commonly drawn too.
    """

    word: str
    span: str
    start: int
    end: int
    readings: tuple[Reading, ...]
    chances: dict[str, float] = field(hash=False)
    meant: Reading | None = None
    ruled_out: tuple[Reading, ...] = ()
    worth_judging: bool = False

    def as_json(self) -> SensesJson:
        return {
            "word": self.word,
            "span": self.span,
            "start": self.start,
            "end": self.end,
            "chances": self.chances,
        }


@dataclass(frozen=True)
class Unwanted:
    """A `thing` that the prompt denies at `prompt[start:end]`, as "no cars" denies "cars"."""

    span: str
    start: int
    end: int
    thing: str

    def as_json(self) -> UnwantedJson:
        return {"span": self.span, "start": self.start, "end": self.end, "thing": self.thing}


@dataclass(frozen=True)
class Findings:
    """A prompt's ambiguities, the most useful first, its duplication risks and its words' senses.

    `unwanted` are the things that it denies. `notes` say why it was not read in full, and nothing
    is rewritten on findings that have one.
    """

    prompt: str
    ambiguities: tuple[Ambiguity, ...] = ()
    risks: tuple[Risk, ...] = ()
    senses: tuple[WordSenses, ...] = ()
    unwanted: tuple[Unwanted, ...] = ()
    notes: tuple[str, ...] = ()
    _parsed: Parse | None = field(default=None, compare=False, repr=False)

    @cached_property
    def parsed(self) -> Parse:
        """The syntax and tokens that the detector read, which fixes work from."""
        return self._parsed or parse(self.prompt)

    @property
    def alarms(self) -> tuple[Ambiguity, ...]:
        """The lexical and structural ambiguities."""
        return tuple(ambiguity for ambiguity in self.ambiguities if ambiguity.is_alarm)

    @property
    def lettering(self) -> tuple[str, ...]:
        """The text that the prompt asks to have written in the picture."""
        return self.parsed.lettering

    def as_json(self) -> FindingsJson:
        return {
            "prompt": self.prompt,
            "ambiguities": [ambiguity.as_json() for ambiguity in self.ambiguities],
            "risks": [risk.as_json() for risk in self.risks],
            "senses": [word.as_json() for word in self.senses],
            "unwanted": [thing.as_json() for thing in self.unwanted],
            "notes": list(self.notes),
        }
