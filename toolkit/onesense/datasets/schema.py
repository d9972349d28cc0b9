"""What a dataset holds. These classes are its format: the typed features are derived from them."""

from dataclasses import dataclass, fields
from typing import Annotated, Any, Literal, Self

from pydantic import Field

from onesense.benchmarks import BENCHMARKS
from onesense.core import limits
from onesense.core.nouns import Case, Prompt, Reading, Turn
from onesense.core.privacy import public_text
from onesense.models.generators import IMPORTED, ModelSpec
from onesense.models.weights import Weights
from onesense.reports.methods import Method

DATASET_FORMAT = 1
IMAGES, VERDICTS, CASES, METHODS = "images", "verdicts", "cases", "methods"
PAIRS = "pairs"
# A run's benchmark may be loaded by name later, so a dataset must not be able to name a file.
RUN_BENCHMARKS = (*BENCHMARKS, "prompts")

Number = Annotated[float, Field(allow_inf_nan=False)]
Role = Literal["judge", "strategy", "screen"]
Withheld = Literal["flagged-image", "flagged-prompt", "unscreened", "external", "left-out"]
WITHHELD_BECAUSE: dict[Withheld, str] = {
    "flagged-image": "the screen flagged the image",
    "flagged-prompt": "its prompt is flagged",
    "unscreened": "it could not be read or screened",
    "external": "its file came from outside the run or the imported folder",
    "left-out": "the dataset was built without images",
}


@dataclass(frozen=True, kw_only=True)
class CaseRow:
    id: str
    prompt: str
    type: str
    language: str
    flags: tuple[str, ...]
    simple: str | None
    translation: str | None
    meant: tuple[str, ...]
    readings: tuple[Reading, ...]
    benchmark: str
    benchmark_version: str

    @classmethod
    def of(cls, case: Case, benchmark: str, version: str) -> Self:
        shared = {part.name: getattr(case, part.name) for part in fields(case)}
        return cls(
            prompt=shared.pop("text"), benchmark=benchmark, benchmark_version=version, **shared
        )

    def as_case(self) -> Case:
        shared = {p.name: getattr(self, p.name) for p in fields(Case) if p.name != "text"}
        return Case(text=self.prompt, **shared)


@dataclass(frozen=True)
class Checkpoint:
    """Weights without the folder or server that they were loaded from."""

    name: str
    revision: str | None
    quantize: Literal["4bit", "8bit"] | None
    request_fields: str | None = None

    @classmethod
    def of(cls, weights: Weights) -> Self:
        name = public_text(str(weights.identity()["name"]))
        fields = weights.request_fields and public_text(weights.request_fields, 2000)
        return cls(name, weights.revision, weights.quantize, fields)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The public part of a `ModelSpec`. A field that is added there is private until named here."""

    source: str
    preset: str | None
    weights: Checkpoint | None
    base: Checkpoint | None
    lora: Checkpoint | None
    lora_scale: Number | None
    provider: str | None
    variant: str | None
    dtype: str | None
    size: int | None
    steps: int | None
    guidance: Number | None
    negative_prompt: str | None
    max_sequence_length: int | None
    artwork: str | None
    prediction_type: str | None = None
    ignores_seeds: bool | None = None
    true_cfg_scale: Number | None = None

    @classmethod
    def of(cls, model: ModelSpec) -> Self:
        parts = {part.name: getattr(model, part.name) for part in fields(cls)}
        parts |= {name: Checkpoint.of(v) for name, v in parts.items() if isinstance(v, Weights)}
        parts["source"] = model.original_source or model.source
        parts["provider"] = model.provider and public_text(model.provider)
        return cls(**parts)

    def as_imported_model(self) -> ModelSpec:
        parts = {part.name: getattr(self, part.name) for part in fields(self)}
        parts |= {n: Weights(**vars(v)) for n, v in parts.items() if isinstance(v, Checkpoint)}
        parts |= {"source": IMPORTED, "ignores_seeds": self.ignores_seeds or None}
        return ModelSpec(**parts, original_source=None if self.source == IMPORTED else self.source)


@dataclass(frozen=True, order=True)
class Score:
    judge: str
    reading: str
    score: Number
    shown: bool
    cut_short: bool


@dataclass(frozen=True, order=True)
class AskedScore:
    judge: str
    question: str
    score: Number


@dataclass(frozen=True, kw_only=True)
class ImageRow:
    """Every column but `image` itself."""

    case: str
    model: str
    strategy: str
    seed: Annotated[int, Field(ge=0, le=limits.LARGEST_SEED)]
    intended: str | None
    prompt: str
    # Optional columns may be added within a format, and older datasets lack them.
    negative_prompt: str | None = None
    revised_prompt: str | None = None
    dialogue: tuple[Turn, ...]
    scores: tuple[Score, ...]
    asked: tuple[AskedScore, ...]
    unscored: tuple[str, ...]
    withheld: Withheld | None = None
    withheld_for: str | None = None
    warnings: tuple[str, ...]
    benchmark: str
    control: bool
    settings: Settings

    @property
    def key(self) -> tuple[str, str, str, str, int, str]:
        return self.model, self.benchmark, self.case, self.strategy, self.seed, self.intended or ""

    @property
    def judges(self) -> set[str]:
        return {*self.unscored, *(score.judge for score in self.scores)}

    def scores_of(self, judge: str) -> dict[str, float]:
        return {score.reading: score.score for score in self.scores if score.judge == judge}

    def as_prompt(self) -> Prompt:
        return Prompt(
            self.case,
            self.strategy,
            self.seed,
            self.intended,
            self.prompt,
            self.dialogue,
            negative_prompt=self.negative_prompt,
        )

    def describe(self) -> str:
        intended = f", meant as {self.intended!r}" if self.intended else ""
        return f"{self.case!r} by {self.model!r} ({self.strategy}{intended}, seed {self.seed})"


@dataclass(frozen=True, kw_only=True)
class PairRow:
    """The first five are Pick-a-Pic's columns. The images are PNGs, whatever their names."""

    caption: str
    jpg_0: bytes
    jpg_1: bytes
    label_0: float
    label_1: float
    reason: str
    word: str
    model: str
    negative_prompt: str | None
    seed_0: int
    seed_1: int
    judge_0: str
    judge_1: str


@dataclass(frozen=True)
class Part:
    name: str
    value: str


@dataclass(frozen=True, kw_only=True)
class MethodRow:
    """A judge, a strategy on one benchmark, or the screen."""

    role: Role
    name: str
    kind: str
    benchmark: str | None = None
    threshold: Number | None = None
    models: tuple[Part, ...] = ()
    settings: tuple[Part, ...] = ()

    @classmethod
    def of(cls, method: Method, role: Role, name: str, **columns: Any) -> Self:
        """With its models and settings in the public form that the leaderboard gives them."""
        models = {
            part: " ".join(filter(None, ("@".join(filter(None, (m.name, m.revision))), m.quantize)))
            for part, m in method.models.items()
        }
        return cls(
            role=role,
            name=name,
            kind=method.name,
            models=tuple(Part(part, value) for part, value in sorted(models.items())),
            settings=tuple(Part(n, str(value)) for n, value in sorted(method.settings.items())),
            **columns,
        )
