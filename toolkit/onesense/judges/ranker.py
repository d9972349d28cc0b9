"""The homonym paper's CLIP-like rankers: the plain cosine of the image and each sense's text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from PIL import Image

from onesense.core.errors import OnesenseError
from onesense.core.nouns import Case
from onesense.core.runtime import Runtime
from onesense.judges import Assessment
from onesense.models.weights import Weights

if TYPE_CHECKING:
    from onesense.models.local.dual_encoder import DualEncoder

DEFAULT_MODEL = "google/siglip2-base-patch16-224"
_FIELDS = {"g1": "description", "g2": "russian_description", "g3": "russian"}


@dataclass(frozen=True)
class Settings:
    # Each model's cosines have their own scale, so rates mean little until this is calibrated.
    threshold: float = 0.1
    senses: Literal["g1", "g2", "g3"] = "g1"


def load(weights: Weights, settings: Settings, runtime: Runtime) -> "Ranker":
    from onesense.models.local.dual_encoder import DualEncoder

    return Ranker(DualEncoder(weights, runtime), settings)


class Ranker:
    def __init__(self, encoder: "DualEncoder", settings: Settings) -> None:
        self._encoder, self._representation = encoder, settings.senses

    def assess(self, case: Case, pictures: Sequence[Image.Image]) -> list[Assessment]:
        texts = {r.id: getattr(r, _FIELDS[self._representation]) for r in case.readings}
        if not all(texts.values()):
            raise OnesenseError(
                f"{self._representation} needs Russian text that {case.id!r} lacks."
            )
        cosines = self._encoder.images(pictures) @ self._encoder.texts(tuple(texts.values())).T
        return [
            Assessment(
                dict(zip(texts, row.clamp(min=0).tolist(), strict=True)), {"cosines": row.tolist()}
            )
            for row in cosines
        ]
