"""A user's function as a judge."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from PIL import Image

from onesense.core.errors import ItemError
from onesense.core.nouns import DUPLICATE, Case
from onesense.core.runtime import Runtime
from onesense.core.user_code import Function, load_function
from onesense.judges import Assessment
from onesense.models.weights import Weights

PARAMETERS = ("image", "case")


@dataclass(frozen=True)
class Settings:
    threshold: float = 0.5


def load(weights: Weights, settings: Settings, runtime: Runtime) -> "FunctionJudge":
    return FunctionJudge(load_function(weights.name, *PARAMETERS))


class FunctionJudge:
    def __init__(self, score: Function) -> None:
        self._score = score

    def assess(self, case: Case, pictures: Sequence[Image.Image]) -> list[Assessment]:
        return [Assessment(_checked(self._score(picture, case), case)) for picture in pictures]


def _checked(returned: object, case: Case) -> dict[str, float]:
    if not isinstance(returned, Mapping):
        raise ItemError(f"the function returned {type(returned).__name__}, not a dict of scores")
    ids = [reading.id for reading in case.readings]
    if set(returned) not in (set(ids), {DUPLICATE}):
        raise ItemError(f"the function scored {list(returned)}, and the readings are {ids}")
    scores = {reading: float(score) for reading, score in returned.items()}
    if not all(0 <= score <= 1 for score in scores.values()):
        raise ItemError("the function gave a score that is not from 0 to 1")
    return scores
