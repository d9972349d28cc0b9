"""Choosing a detector, and what to report of its findings."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Protocol, get_args

from onesense.core.errors import OnesenseError, unknown
from onesense.core.limits import check_prompt
from onesense.core.runtime import Runtime
from onesense.detection.ambiguity import Ambiguity, AmbiguityKind, Findings
from onesense.detection.chat import ChatDetector
from onesense.detection.classifier import ModelDetector
from onesense.detection.rules import RuleDetector
from onesense.models.cache import PROCESS_MODELS
from onesense.models.language import DEFAULT_LANGUAGE_MODEL, load_language_model
from onesense.models.request_fields import RequestFields
from onesense.models.weights import Quantization, Weights, pin

DETECTORS = ("model", "rules", "lm")
KINDS: tuple[AmbiguityKind, ...] = get_args(AmbiguityKind)


class Detector(Protocol):
    def find(self, prompt: str) -> Findings:
        """All that it finds, however doubtful. Raises OnesenseError for text it cannot read."""


@dataclass(frozen=True, kw_only=True)
class Detection:
    """Which detector reads a prompt, and what is reported.

    `detector` is "model", "rules", "lm" or any `Detector`. "lm" asks the chat model `lm`, which
    is served at `lm_url` if that is given. Risks are reported along with the kind "lexical".
    """

    detector: str | Detector = "model"
    min_confidence: float = 0.5
    kinds: Collection[str] = KINDS
    lm: str | None = None
    lm_url: str | None = None
    lm_quantize: Quantization | None = None
    lm_fields: RequestFields | None = field(default=None, hash=False)

    def __post_init__(self) -> None:
        if isinstance(self.detector, str) and self.detector not in DETECTORS:
            raise unknown("detector", self.detector, DETECTORS)
        if not 0 <= self.min_confidence <= 1:
            raise OnesenseError(f"--min-confidence must be from 0 to 1, not {self.min_confidence}.")
        kinds = self.kinds.split(",") if isinstance(self.kinds, str) else self.kinds
        object.__setattr__(self, "kinds", tuple(kind.strip().casefold() for kind in kinds))
        for kind in self.kinds:
            if kind not in KINDS:
                raise unknown("kind of ambiguity", kind, KINDS)


def examine(
    prompt: str, detection: Detection | None = None, runtime: Runtime | None = None
) -> Findings:
    """A prompt's ambiguities and duplication risks. Raises OnesenseError if it was not read."""
    detection = detection or Detection()
    check_prompt(prompt)
    if not prompt.strip():
        return Findings(prompt)
    found = _load_detector(detection, runtime or Runtime()).find(prompt)
    kept = [
        ambiguity
        for ambiguity in _number_repeats(found.ambiguities)
        if ambiguity.kind in detection.kinds and ambiguity.confidence >= detection.min_confidence
    ]
    kept.sort(key=lambda ambiguity: -ambiguity.confidence)
    asked = {ambiguity.start for ambiguity in kept if ambiguity.kind == "lexical"}
    risks = found.risks if "lexical" in detection.kinds else ()
    return Findings(prompt, tuple(kept), tuple(risk for risk in risks if risk.start not in asked))


def detect(
    prompt: str,
    *,
    detector: str | Detector = Detection.detector,
    min_confidence: float = Detection.min_confidence,
    kinds: Collection[str] = KINDS,
    lm: str | None = None,
    lm_url: str | None = None,
) -> list[Ambiguity]:
    """A prompt's ambiguities, the most useful first. The options are those of `Detection`."""
    detection = Detection(
        detector=detector, min_confidence=min_confidence, kinds=kinds, lm=lm, lm_url=lm_url
    )
    return list(examine(prompt, detection).ambiguities)


def detect_if_readable(prompt: str) -> list[Ambiguity]:
    """What the rules propose, for callers that go on either way and do not call a prompt clear.

    No model takes part, so the result is the same on every machine and fit to store in a run.
    """
    try:
        return detect(prompt, detector="rules")
    except OnesenseError:
        return []


def _load_detector(detection: Detection, runtime: Runtime) -> Detector:
    if not isinstance(detection.detector, str):
        return detection.detector
    if detection.detector == "lm":
        weights = _pin_language_model(detection)
        key = load_language_model, weights, runtime
        return ChatDetector(PROCESS_MODELS.get(key, lambda: load_language_model(weights, runtime)))
    return RuleDetector() if detection.detector == "rules" else ModelDetector()


def _pin_language_model(detection: Detection) -> Weights:
    if detection.lm_url and not detection.lm:
        raise OnesenseError("--lm-url needs --lm, the model's name on that server.")
    name, quantize = detection.lm or DEFAULT_LANGUAGE_MODEL, detection.lm_quantize
    if detection.lm_url or detection.lm_fields:
        return pin(name, quantize=quantize, url=detection.lm_url, fields=detection.lm_fields)
    return _pin_once(name, quantize)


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
