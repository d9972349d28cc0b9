"""What detection reports."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, TypedDict, get_args, is_typeddict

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


def in_shape(value: Any, shape: Any) -> Any:
    """`value` as the JSON that `shape` declares. A reading becomes the text that settles it."""
    if is_typeddict(shape):
        parts = shape.__annotations__.items()
        return {key: in_shape(getattr(value, key), part) for key, part in parts}
    if isinstance(value, tuple | list):
        return [in_shape(item, *get_args(shape)) for item in value]
    return value.phrase if isinstance(value, Reading) else value


@dataclass(frozen=True)
class Ambiguity:
    """A `span` of a prompt, `prompt[start:end]`, that can be drawn in more than one way.

    Args:
        question: What to ask the writer.
        readings: The ways to draw it. They exclude each other within a group.
        confidence: How well worth asking the question is, from 0 to 1.
        likeliest: The sense that the writer most probably means. Only a word has one.
        leans: The scene points to that sense without settling it, so the guard never guesses.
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
        return in_shape(self, AmbiguityJson)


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


@dataclass(frozen=True)
class WordSenses:
    """The `readings` of the homonym `word`, as it is used in the `span` at `prompt[start:end]`.

    Args:
        chances: By reading id. What they leave of 1 is for "none of these", as in a name.
        meant: The sense that the prompt settles, if it does.
        ruled_out: The senses that it denies, or leaves next to no chance.
        worth_judging: One of its senses is to be drawn, and a second is commonly drawn too.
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


@dataclass(frozen=True)
class Unwanted:
    """A `thing` that the prompt denies at `prompt[start:end]`, as "no cars" denies "cars"."""

    span: str
    start: int
    end: int
    thing: str


@dataclass(frozen=True)
class Findings:
    """What a detector makes of a `prompt`.

    Args:
        ambiguities: What it leaves open, the most useful first.
        risks: Words that models may draw in a second sense too.
        senses: Each known homonym that it uses as a noun.
        unwanted: The things that it denies.
        notes: Why it was not read in full. Nothing is rewritten on findings that have one.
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
        return in_shape(self, FindingsJson)
