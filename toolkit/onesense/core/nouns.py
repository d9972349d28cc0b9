"""What flows through the pipeline: cases, their readings, prompts, images and verdicts."""

import math
from dataclasses import dataclass, field
from typing import Literal

# "stated" is the single reading of a prompt with no known ambiguity.
Kind = Literal["lexical", "structural", "identity", "stated"]
# The one score of a judge that rules on duplication without scoring each sense.
DUPLICATE = "duplicate"
# Left, top, right and bottom, as shares of an image's width and height.
Region = tuple[float, float, float, float]


@dataclass(frozen=True, slots=True)
class Reading:
    """One way to understand a prompt.

    Args:
        id: Its name within its case.
        kind: "lexical", "structural", "identity", or "stated" where nothing is ambiguous.
        group: Readings exclude each other only within a group.
        description: What it means.
        question: A yes/no question about an image.
        phrase: Words that depict it without ambiguity.
        pos, russian, russian_description, synset: What an inventory says of a word's sense.
        commonsense: Whether TAB marks it as plausible.
    """

    id: str
    kind: Kind
    group: str
    description: str
    question: str
    phrase: str
    pos: str | None = None
    russian: str | None = None
    russian_description: str | None = None
    synset: str | None = None
    commonsense: bool | None = None


@dataclass(frozen=True, slots=True)
class Case:
    """An ambiguous prompt and its readings.

    Args:
        id: Its name in its benchmark. A homonym's is its word.
        text: The prompt.
        type: The kind of ambiguity, such as "homonym".
        readings: The ways to understand it.
        meant: The ids of those that its writer is taken to mean, each in turn, when nobody has
            been asked. A bare homonym means none of its senses in particular.
        language: The code of the text's language.
        flags: Warnings about its content.
        simple: A complex prompt's plain counterpart.
        translation: The known English of a foreign prompt.
    """

    id: str
    text: str
    type: str
    readings: tuple[Reading, ...]
    meant: tuple[str, ...] = ()
    language: str = "en"
    flags: tuple[str, ...] = ()
    simple: str | None = None
    translation: str | None = None

    def reading(self, reading_id: str) -> Reading:
        return {reading.id: reading for reading in self.readings}[reading_id]


@dataclass(frozen=True, slots=True)
class Turn:
    """One step of a dialogue.

    Args:
        question: What the user was asked.
        answer: Their answer in words, if any.
        yes: Whether it meant "yes", where it meant yes or no.
    """

    question: str
    answer: str | None
    yes: bool | None = None


@dataclass(frozen=True, slots=True)
class Prompt:
    """The text that a strategy made of a case for one seed, or why it could make none."""

    case: str
    strategy: str
    seed: int
    intended: str | None = None
    text: str | None = None
    dialogue: tuple[Turn, ...] = ()
    error: str | None = None
    # Added to the model's own.
    negative_prompt: str | None = None
    # How a model that wrote it had to be asked, where that was not the usual way.
    warnings: tuple[str, ...] = ()

    @property
    def key(self) -> tuple[str, str, int, str | None]:
        return self.case, self.strategy, self.seed, self.intended


@dataclass(frozen=True, slots=True)
class Origin:
    """Where an imported image came from. `external` marks a file outside the source's folder."""

    prompt: Prompt
    file: str
    sha256: str
    external: bool = False


@dataclass(frozen=True, slots=True)
class ImageRecord:
    """A stored image, or why there is none. `path` is relative to the run's folder."""

    id: str
    model: str
    path: str | None = None
    rank: int = 0
    origin: Origin | None = None
    warnings: tuple[str, ...] = ()
    error: str | None = None
    checksum: str | None = None
    # What a server says that it drew, having rewritten the prompt itself.
    revised_prompt: str | None = None
    negative_prompt_ignored: bool = False
    # Set where the image was made again and came out otherwise: the checksum that it first had.
    first_checksum: str | None = None


@dataclass(frozen=True, slots=True)
class Verdict:
    """A judge's score from 0 to 1 for each reading of a case, or why the image is unscored.

    `asked` scores the questions that a clarifier put to the user. A score that is `cut_short`
    gives the decision and nothing finer. `checksum` is that of the image that the judge saw.
    """

    image: str
    case: str
    judge: str
    scores: dict[str, float] = field(default_factory=dict)
    raw: dict[str, list[float] | list[str]] = field(default_factory=dict)
    error: str | None = None
    asked: dict[str, float] = field(default_factory=dict)
    cut_short: bool = False
    checksum: str | None = None
    # Where each reading was seen best.
    regions: dict[str, Region] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        # So that such a record reads as damaged, and never as "not shown".
        if not all(map(math.isfinite, (*self.scores.values(), *self.asked.values()))):
            raise ValueError("a score is not a number")
