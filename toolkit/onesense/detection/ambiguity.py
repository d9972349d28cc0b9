"""What detection reports."""

from dataclasses import dataclass
from typing import Literal

from onesense.core.nouns import Reading


@dataclass(frozen=True)
class Ambiguity:
    """A stretch of a prompt, `prompt[start:end]`, that can be drawn in more than one way."""

    kind: Literal["lexical", "structural", "identity"]
    span: str
    start: int
    end: int
    question: str
    readings: tuple[Reading, ...]

    def as_json(self) -> dict[str, object]:
        """Each reading is given as the text that would settle it."""
        return vars(self) | {"readings": [reading.phrase for reading in self.readings]}
