"""A prompt with its open points settled in place, and the record of what changed."""

from dataclasses import dataclass
from typing import Literal, TypedDict

from onesense.detection import Ambiguity
from onesense.detection.ambiguity import AmbiguityJson, in_shape

ChangeKind = Literal["lexical", "risk", "identity", "statement", "expansion"]


class ChangeJson(TypedDict):
    kind: ChangeKind
    span: str
    start: int
    end: int
    replacement: str
    rivals: list[str]
    guess: bool


class FixJson(TypedDict):
    prompt: str
    negative_prompt: str | None
    changes: list[ChangeJson]
    unresolved: list[AmbiguityJson]
    notes: list[str]


@dataclass(frozen=True)
class Change:
    """`span`, which is `original[start:end]`, became `replacement`.

    Args:
        span: Takes in an article that had to change. It is empty for an added statement, and equal
            to the replacement where only `rivals` were added to the negative prompt.
        guess: The scene said nothing either way, and the word took its usual sense.
    """

    kind: ChangeKind
    span: str
    start: int
    end: int
    replacement: str
    rivals: tuple[str, ...] = ()
    guess: bool = False

    def __str__(self) -> str:
        became = f'"{self.span}" became "{self.replacement}"' + " (a guess)" * self.guess
        said = [became] if self.span != self.replacement else []
        said = said if self.span else [f'"{self.replacement.lstrip(", ")}" was added']
        if self.rivals:
            said.append(f'"{self.span}" is steered away from "{", ".join(self.rivals)}"')
        return "; ".join(said)


@dataclass(frozen=True)
class Fix:
    """The `prompt` and `negative_prompt` to send to an image model in place of `original`.

    Args:
        changes: What was changed, with offsets into `original`.
        unresolved: What is still open, likewise.
        notes: What could not be done, such as checking a prompt in another language.
    """

    original: str
    prompt: str
    negative_prompt: str | None = None
    changes: tuple[Change, ...] = ()
    unresolved: tuple[Ambiguity, ...] = ()
    notes: tuple[str, ...] = ()

    def as_json(self) -> FixJson:
        return in_shape(self, FixJson)
