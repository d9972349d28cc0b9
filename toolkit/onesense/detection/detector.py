"""Choosing a detector, and what to report of its findings."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import islice
from typing import Protocol, get_args

from onesense.core.errors import ModelUnavailableError, OnesenseError, unknown
from onesense.core.limits import PROMPT_CHARACTERS, check_prompt
from onesense.core.nouns import Reading
from onesense.core.runtime import Runtime
from onesense.core.vocabulary import Vocabulary, VocabularySource, load_vocabulary
from onesense.detection.ambiguity import Ambiguity, AmbiguityKind, Findings, Risk
from onesense.detection.built_in import BuiltInDetector
from onesense.detection.chat import ChatDetector
from onesense.models.cache import PROCESS_MODELS
from onesense.models.language import DEFAULT_LANGUAGE_MODEL, load_language_model
from onesense.models.servers.request_fields import RequestFields
from onesense.models.weights import Precision, Quantization, Weights, pin

DETECTORS = ("model", "rules", "lm")
KINDS: tuple[AmbiguityKind, ...] = get_args(AmbiguityKind)
_PROMPTS_TOGETHER = 32


class Detector(Protocol):
    def find(self, prompt: str) -> Findings:
        """All that it finds, however doubtful. Raises OnesenseError for text it cannot read."""


@dataclass(frozen=True, kw_only=True)
class Detection:
    """Which detector reads a prompt, and what is reported.

    Args:
        detector: "model", "rules", any `Detector`, or "lm", which asks a chat model.
        min_confidence: Ambiguities are reported from this confidence up.
        kinds: Any of "lexical", "structural" and "identity". Risks come with "lexical".
        lm, lm_url, lm_quantize, lm_precision, lm_fields: That chat model, as in `Rewriting`.
        vocabulary: A YAML file or a mapping with your own words, preferred senses and kept terms.
    """

    detector: str | Detector = "model"
    min_confidence: float = 0.5
    kinds: Collection[str] = KINDS
    lm: str | None = None
    lm_url: str | None = None
    lm_quantize: Quantization | None = None
    lm_precision: Precision | None = None
    lm_fields: RequestFields | None = field(default=None, hash=False)
    vocabulary: VocabularySource = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "vocabulary", load_vocabulary(self.vocabulary))
        if isinstance(self.detector, str) and self.detector not in DETECTORS:
            raise unknown("detector", self.detector, DETECTORS)
        if not 0 <= self.min_confidence <= 1:
            raise OnesenseError(f"--min-confidence must be from 0 to 1, not {self.min_confidence}.")
        kinds = self.kinds.split(",") if isinstance(self.kinds, str) else self.kinds
        object.__setattr__(self, "kinds", tuple(kind.strip().casefold() for kind in kinds))
        for kind in self.kinds:
            if kind not in KINDS:
                raise unknown("kind of ambiguity", kind, KINDS)

    @property
    def words(self) -> Vocabulary:
        return load_vocabulary(self.vocabulary)


def with_vocabulary(detection: Detection | None, vocabulary: VocabularySource) -> Detection:
    detection = detection or Detection()
    return detection if vocabulary is None else replace(detection, vocabulary=vocabulary)


def examine(
    prompt: str,
    detection: Detection | None = None,
    runtime: Runtime | None = None,
    *,
    vocabulary: VocabularySource = None,
) -> Findings:
    """All that is found in a prompt. Raises OnesenseError if it was not read.

    Args:
        detection: Which detector reads it, and what is reported.
        runtime: Where a chat model runs.
        vocabulary: Takes the place of that in `detection`.
    """
    (found,) = examine_many([prompt], with_vocabulary(detection, vocabulary), runtime)
    if isinstance(found, OnesenseError):
        raise found
    return found


def examine_many(
    prompts: Iterable[str], detection: Detection | None = None, runtime: Runtime | None = None
) -> Iterator[Findings | OnesenseError]:
    """For each prompt in turn, its findings or why it was not read. The model reads in batches.

    Args:
        detection, runtime: As for `examine`.
    """
    detection, remaining = detection or Detection(), iter(prompts)
    while batch := list(islice(remaining, _PROMPTS_TOGETHER)):
        has_text = any(map(str.strip, batch))
        detector = _load_detector(detection, runtime or Runtime()) if has_text else None
        if isinstance(detector, BuiltInDetector):
            detector.read_ahead(prompt for prompt in batch if len(prompt) <= PROMPT_CHARACTERS)
        for prompt in batch:
            try:
                check_prompt(prompt)
                found = detector.find(prompt) if detector and prompt.strip() else Findings(prompt)
            except ModelUnavailableError:
                raise
            except OnesenseError as error:
                yield error
            else:
                yield _reported(found, detection)


def _reported(found: Findings, detection: Detection) -> Findings:
    def is_kept(span: Ambiguity | Risk) -> bool:
        return detection.words.protects(found.prompt, span.start, span.end)

    ambiguities = [
        each
        for each in _number_repeats(found.ambiguities)
        if each.kind in detection.kinds and each.confidence >= detection.min_confidence
        if not is_kept(each)
    ]
    ambiguities.sort(key=lambda ambiguity: -ambiguity.confidence)
    asked = {ambiguity.start for ambiguity in ambiguities if ambiguity.kind == "lexical"}
    risks = found.risks if "lexical" in detection.kinds else ()
    risks = tuple(risk for risk in risks if risk.start not in asked and not is_kept(risk))
    return replace(found, ambiguities=tuple(ambiguities), risks=risks)


def detect(
    prompt: str,
    *,
    detector: str | Detector = Detection.detector,
    min_confidence: float = Detection.min_confidence,
    kinds: Collection[str] = KINDS,
    lm: str | None = None,
    lm_url: str | None = None,
    vocabulary: VocabularySource = None,
) -> list[Ambiguity]:
    """A prompt's ambiguities, the most useful first.

    Args:
        detector, min_confidence, kinds, lm, lm_url, vocabulary: As in `Detection`.
    """
    detection = Detection(
        detector=detector, min_confidence=min_confidence, kinds=kinds, lm=lm, lm_url=lm_url
    )
    return list(examine(prompt, detection, vocabulary=vocabulary).ambiguities)


def detect_if_readable(prompt: str, vocabulary: VocabularySource = None) -> list[Ambiguity]:
    """What the rules propose, for callers that go on either way and do not call a prompt clear.

    No model takes part, so the result is the same on every machine and fit to store in a run.
    """
    try:
        return detect(prompt, detector="rules", vocabulary=vocabulary)
    except OnesenseError:
        return []


def homonym_senses(word: str, vocabulary: VocabularySource = None) -> tuple[Reading, ...]:
    """The senses of a word as listed, in any letter case. Empty when it is no known homonym."""
    return load_vocabulary(vocabulary).readings(word)


def _load_detector(detection: Detection, runtime: Runtime) -> Detector:
    if not isinstance(detection.detector, str):
        return detection.detector
    if detection.detector == "lm":
        weights = _pin_language_model(detection)
        key = load_language_model, weights, runtime
        return ChatDetector(PROCESS_MODELS.get(key, lambda: load_language_model(weights, runtime)))
    return BuiltInDetector(detection.words, with_model=detection.detector == "model")


def _pin_language_model(detection: Detection) -> Weights:
    if detection.lm_url and not detection.lm:
        raise OnesenseError("--lm-url needs --lm, the model's name on that server.")
    name, quantize = detection.lm or DEFAULT_LANGUAGE_MODEL, detection.lm_quantize
    if detection.lm_url or detection.lm_fields:
        return pin(name, quantize=quantize, url=detection.lm_url, fields=detection.lm_fields)
    return replace(_pin_once(name, quantize), precision=detection.lm_precision)


@cache
def _pin_once(name: str, quantize: Quantization | None) -> Weights:
    """Pinning asks the Hub, which is too slow to do for each prompt."""
    return pin(name, quantize=quantize)


def _number_repeats(ambiguities: Iterable[Ambiguity]) -> Iterator[Ambiguity]:
    """Keep ids and groups apart where a word, a construction or a kind of person recurs."""
    seen: Counter[str] = Counter()
    for ambiguity in ambiguities:
        seen.update({reading.group for reading in ambiguity.readings})
        renamed = {
            reading: replace(reading, id=f"{reading.id}#{count}", group=f"{reading.group}#{count}")
            if (count := seen[reading.group]) > 1
            else reading
            for reading in ambiguity.readings
        }
        likeliest = ambiguity.likeliest and renamed.get(ambiguity.likeliest)
        yield replace(ambiguity, readings=tuple(renamed.values()), likeliest=likeliest)
