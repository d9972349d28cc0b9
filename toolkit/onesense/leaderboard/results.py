"""The result file. It states facts about a run; whether they rank is for the board to decide.

Unknown keys are ignored, so a release may add some without raising `FORMAT`.
"""

import base64
import io
from typing import Annotated, Literal, Self

from PIL import Image
from pydantic import AfterValidator, Field, ValidationError, model_validator

from onesense.core import limits
from onesense.core.errors import OnesenseError
from onesense.reports.methods import Method, Name, Record, Text
from onesense.stats.intervals import Estimate
from onesense.stats.metrics import SENSE_METRICS

FORMAT = 1
FILE_BYTES = 2 * 2**20
RESULTS_PER_FILE = 100
EXAMPLES = 6
THUMBNAIL_SIDE = 160
THUMBNAIL_CHARACTERS = 32_000
_THUMBNAIL_PREFIX = "data:image/jpeg;base64,"
_ROUNDING = 0.1

ImageBenchmark = Literal["homonyms", "tab", "russian"]
Mode = Literal["question", "questions", "setups"]


def _small_jpeg(url: str) -> str:
    try:
        content = base64.b64decode(url.removeprefix(_THUMBNAIL_PREFIX), validate=True)
        with Image.open(io.BytesIO(content), formats=["JPEG"]) as picture:
            fits = url.startswith(_THUMBNAIL_PREFIX) and max(picture.size) <= THUMBNAIL_SIDE
    except (OSError, ValueError, Image.DecompressionBombError):
        fits = False
    if not fits:
        raise ValueError(f"it must be an embedded JPEG of at most {THUMBNAIL_SIDE} px")
    return url


Thumbnail = Annotated[str, Field(max_length=THUMBNAIL_CHARACTERS), AfterValidator(_small_jpeg)]
Count = Annotated[int, Field(ge=0, le=limits.PLANNED_PROMPTS)]
Seed = Annotated[int, Field(ge=0, le=limits.LARGEST_SEED)]
Side = Annotated[int, Field(ge=1, le=limits.IMAGE_PIXELS)]
Percentage = Annotated[float, Field(ge=0, le=100)]
Share = Annotated[float, Field(ge=0, le=1)]


def _percentages(rate: Estimate) -> Estimate:
    if rate.low is None or rate.high is None or rate.low < 0 or rate.high > 100:
        raise ValueError("it needs an interval within 0 to 100")
    if not rate.low <= rate.value <= rate.high:
        raise ValueError("the value is outside its interval")
    return rate


def _points(change: Estimate) -> Estimate:
    low, high = change.low, change.high
    if low is None or high is None or not -100 <= low <= change.value <= high <= 100:
        raise ValueError("it needs an interval around it, within -100 to 100")
    return change


class Counts(Record):
    """`unjudged` images await the judge; `unscored` ones got no usable answer from it."""

    images: Count
    failed: Count
    pending: Count
    unjudged: Count
    unscored: Count

    @property
    def scored(self) -> int:
        return self.images - self.unjudged - self.unscored

    @property
    def requested(self) -> int:
        return self.images + self.failed + self.pending


class Example(Record):
    case: Name
    prompt: Text
    finding: Text
    missed: bool
    thumbnail: Thumbnail | None = None


class ImageResult(Record):
    """One model and strategy, as one judge saw them. `breakdown` is by word, or by TAB's type.

    `run` stays the same as a run grows. `change_from_raw` is the difference that the report's
    advice rests on, and `raw_rates` are the rates that it starts from. `judge_name` is that of a
    user's function, and is shown but never compared.
    """

    kind: Literal["images"]
    benchmark: ImageBenchmark
    benchmark_version: Name
    model: Name
    run: Name | None = None
    test: bool = False
    generator: Method
    resolution: tuple[Side, Side] | None = None
    strategy: Method
    judge: Method
    judge_name: Name | None = None
    seeds: tuple[Seed, ...] = Field(min_length=1, max_length=limits.SEED_COUNT)
    cases: Count
    flagged_cases: Count
    cases_digest: Name
    counts: Counts
    rates: dict[Name, Annotated[Estimate, AfterValidator(_percentages)]] = Field(
        min_length=1, max_length=30
    )
    change_from_raw: dict[Name, Annotated[Estimate, AfterValidator(_points)]] = Field(
        default={}, max_length=30
    )
    raw_rates: dict[Name, Percentage] = Field(default={}, max_length=30)
    change_is_corrected: bool = False
    breakdown: dict[Name, dict[Name, Percentage]] = Field(max_length=2000)
    examples: tuple[Example, ...] = Field(default=(), max_length=EXAMPLES)

    @model_validator(mode="after")
    def _adds_up(self) -> Self:
        if self.counts.scored < 1:
            raise ValueError("it has rates but no scored image")
        if list(self.seeds) != sorted(set(self.seeds)):
            raise ValueError("the seeds must be in rising order, each once")
        # A judge of duplication alone gives HDR and no other rate.
        needed = "faithfulness" if self.benchmark == "tab" else "hdr"
        if needed not in self.rates:
            raise ValueError(f"it lacks the rate {needed!r}")
        senses = [self.rates[metric].value for metric in SENSE_METRICS if metric in self.rates]
        if "single_sense" in self.rates and abs(sum(senses) - 100) > _ROUNDING:
            raise ValueError("HDR, PFFR and the single-sense rate do not add up to 100")
        for metric in self.rates:
            parts = [part[metric] for part in self.breakdown.values() if metric in part]
            value = self.rates[metric].value
            if not parts or not min(parts) - _ROUNDING <= value <= max(parts) + _ROUNDING:
                raise ValueError(f"the rate {metric!r} does not agree with its breakdown")
        return self


class TextScores(Record):
    bleu4: Share
    rouge1: Share
    exact: Share


class QuestionsResult(Record):
    """A clarifier's scores on TAB. `constant` is what one fixed output scores."""

    kind: Literal["questions"]
    benchmark: Literal["tab"]
    benchmark_version: Name
    clarifier: Name
    test: bool = False
    mode: Mode
    shots: Name | None = None
    prompts: Count
    total: TextScores
    by_type: dict[Name, TextScores] = Field(max_length=50)
    constant: TextScores | None = None


Result = Annotated[ImageResult | QuestionsResult, Field(discriminator="kind")]


class _Header(Record):
    format: int = Field(ge=1)


class Submission(_Header):
    onesense: Name
    results: tuple[Result, ...] = Field(min_length=1, max_length=RESULTS_PER_FILE)

    @property
    def subject(self) -> str:
        if isinstance(first := self.results[0], QuestionsResult):
            return f"questions {first.clarifier}"
        return f"{first.benchmark} {first.model}"


def check_size(size: int) -> None:
    limits.check_limit("The file has too many bytes", size, FILE_BYTES)


def parse_submission(content: bytes) -> Submission:
    """Raises OnesenseError with a reason that is fit for a public page."""
    check_size(len(content))
    content = content.removeprefix(b"\xef\xbb\xbf")
    try:
        if (found := _Header.model_validate_json(content).format) > FORMAT:
            raise OnesenseError(
                f"Not a valid result file for this release: it has format {found}."
                " Upgrade onesense if it is one."
            )
        return Submission.model_validate_json(content)
    except ValidationError as error:
        raise OnesenseError(f"Not a valid result file: {first_problem(error)}.") from error


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    place = ".".join(str(part)[:40] for part in problem["loc"])
    cause = problem["msg"].removeprefix("Value error, ")[:200]
    # Both may quote the file, and the reason is printed to terminals.
    return "".join(filter(str.isprintable, f"{place}: {cause}" if place else cause))
