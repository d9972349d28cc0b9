"""Judges say which readings an image shows. Each public module is one `JudgeKind`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from typing import Any, Protocol, get_type_hints, runtime_checkable

from PIL import Image
from pydantic import TypeAdapter, ValidationError

from onesense.core.errors import OnesenseError, unknown
from onesense.core.nouns import Case, Region, Verdict
from onesense.core.plugins import JUDGES, load_plugin, module_names, plugin_as
from onesense.core.runtime import Runtime
from onesense.core.user_code import FUNCTION, function_label, is_function, load_function
from onesense.judges._accuracy import SIMILARITY_ACCURACY, Accuracy
from onesense.models.functions import pin_function
from onesense.models.servers.request_fields import RequestFields
from onesense.models.weights import Quantization, Weights, pin, with_precision

# The group of the readings that an image should not show.
UNWANTED = "unwanted"


@dataclass(frozen=True)
class Assessment:
    """A score from 0 to 1 for each reading id, or why the image is unscored."""

    scores: dict[str, float] = field(default_factory=dict)
    raw: dict[str, list[float] | list[str]] = field(default_factory=dict)
    error: str | None = None
    cut_short: bool = False
    regions: dict[str, Region] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()


class Judge(Protocol):
    def assess(self, case: Case, pictures: Sequence[Image.Image]) -> list[Assessment]: ...


@runtime_checkable
class Batching(Protocol):
    """A judge that is given this many pictures at once, where it can be."""

    least_batch: int


@runtime_checkable
class MixesCases(Protocol):
    """A judge whose batch may hold pictures of different cases."""

    def assess_each(
        self, cases: Sequence[Case], pictures: Sequence[Image.Image]
    ) -> list[Assessment]: ...


def batch_size(judge: Judge, runtime: Runtime) -> int:
    return max(runtime.batch_size, judge.least_batch if isinstance(judge, Batching) else 1)


@dataclass(frozen=True)
class JudgeKind:
    # A dataclass with a `threshold`.
    Settings: type[Any]
    load: Callable[[Weights | None, Any, Runtime], Judge]
    DEFAULT_MODEL: str | None = None
    # One that can answer any yes/no question is given the clarifier's too.
    ANSWERS_QUESTIONS: bool = False
    # The values that stand for newer settings in a run stored without them.
    EARLIER_SETTINGS: Mapping[str, Any] = field(default_factory=dict)
    # Pins a further model that the settings name.
    pinned: Callable[[Any], Any] = lambda settings: settings
    # For one whose scores depend on its threshold: takes a verdict's `raw` and the settings.
    rescore: Callable[[Mapping[str, Any], Any], Assessment] | None = None


@dataclass(frozen=True)
class JudgeSpec:
    kind: str
    weights: Weights | None
    settings: dict[str, Any]
    # Set for a judge that has no verdicts of its own, and reads another's with its own threshold.
    rescored_from: str | None = None
    calibration: dict[str, Any] | None = None

    @property
    def threshold(self) -> float:
        """A reading is shown when its score is at least this."""
        return float(self.settings["threshold"])


@dataclass(frozen=True)
class JudgeChoice:
    """A judge as a user names it. None keeps what the run has stored.

    Args:
        name: `kind`, `kind:model`, or a function `(image, case) -> scores`, as itself or as
            `py:FILE.py:NAME`.
        label: Its name in the run.
        url: The server that has its model.
        quantize: Loads a local model in 4 or 8 bits.
        options: Its settings, such as `threshold`.
        fields: Added to each request to the server.
    """

    name: str | Any
    label: str | None = None
    url: str | None = None
    quantize: Quantization | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    fields: RequestFields | None = field(default=None, hash=False)

    @property
    def shown_as(self) -> str:
        return self.label or (function_label(self.name) if is_function(self.name) else self.name)


def default_judge(cases: Iterable[Case]) -> str:
    """Embeddings tell senses apart, but cannot answer a question or fail a near miss."""
    kinds = {reading.kind for case in cases for reading in case.readings}
    return "combined" if kinds - {"lexical"} else "similarity"


def resolve_judge(
    choice: JudgeChoice, stored: JudgeSpec | None, runtime: Runtime | None = None
) -> JudgeSpec:
    """With a `runtime`, a new judge takes the precision that suits its device."""
    if stored and (stored.rescored_from or not stored.weights):
        raise OnesenseError(f"The judge {choice.shown_as!r} has no model of its own to run.")
    if is_function(choice.name):
        return _resolve_function(choice, stored if stored and stored.kind == FUNCTION else None)
    kind, _, model = choice.name.partition(":")
    if stored and choice.name == choice.shown_as and not model:
        kind = stored.kind
    module = _module(kind)
    if stored and stored.kind != kind:
        stored = None
    kept = stored.weights if stored else None
    if choice.url and not (model or kept):
        raise OnesenseError(f"Name the server's model too, as in --judge {kind}:MODEL.")
    options, has_model = _decoded(module, choice), kind in JUDGES.built_in
    precision = options.pop("precision", None) if has_model else None
    settings = module.pinned(_settings(module, (_held(stored) if stored else {}) | options))
    if kept and model == "" and kept.is_local and not (choice.quantize or choice.fields):
        weights = kept
    elif not (model or module.DEFAULT_MODEL):
        weights = kept or Weights(kind)  # A plug-in that brings its own model, or needs none.
    else:
        name = model or (kept.name if kept else str(module.DEFAULT_MODEL))
        weights = pin(name, kept, quantize=choice.quantize, url=choice.url, fields=choice.fields)
    if has_model:
        weights = with_precision(weights, kept, precision, runtime)
    return JudgeSpec(kind, weights, _to_store(module, settings))


def _resolve_function(choice: JudgeChoice, stored: JudgeSpec | None) -> JudgeSpec:
    if choice.url or choice.quantize or choice.fields:
        raise OnesenseError(
            "--judge-url, --judge-field and --judge-quantize do not apply to a function."
        )
    module, code = _module(FUNCTION), pin_function(choice.name, f"judge {choice.shown_as}")
    if not stored or stored.weights != code:
        load_function(code.name, *load_plugin(JUDGES, FUNCTION).PARAMETERS)
    settings = _settings(module, {**(stored.settings if stored else {}), **choice.options})
    return JudgeSpec(FUNCTION, code, vars(settings))


def judge_options(spec: JudgeSpec) -> dict[str, Any]:
    """The options that give a new run this judge's settings."""
    precision = spec.weights and spec.weights.precision
    return _held(spec) | ({"precision": precision} if precision else {})


def _held(spec: JudgeSpec) -> dict[str, Any]:
    installed = spec.kind in module_names(JUDGES)
    earlier = _module(spec.kind).EARLIER_SETTINGS if installed else {}
    return {**earlier, **spec.settings}


def load_judge(spec: JudgeSpec, runtime: Runtime) -> Judge:
    module = _module(spec.kind)
    return module.load(spec.weights, _settings(module, _held(spec)), runtime)


def with_threshold(spec: JudgeSpec, threshold: float) -> JudgeSpec:
    settings = _settings(_module(FUNCTION), {"threshold": threshold})
    return replace(spec, settings=spec.settings | {"threshold": settings.threshold})


def verdict_reader(spec: JudgeSpec) -> Callable[[Verdict], Verdict]:
    """How a rescored judge sees the verdicts that it reads."""
    if spec.kind not in module_names(JUDGES):  # Reading a run needs none of its maker's code.
        return lambda verdict: verdict
    module = _module(spec.kind)
    settings = _settings(module, _held(spec))

    def read(verdict: Verdict) -> Verdict:
        if not (verdict.raw and module.rescore):
            return verdict
        found = module.rescore(verdict.raw, settings)
        return replace(verdict, scores=found.scores, error=found.error)

    return read


def measured_accuracy(spec: JudgeSpec) -> Accuracy | None:
    """How this judge did on labelled images. None where its model or settings were not measured."""
    if spec.kind == "combined" and spec.weights and not spec.weights.quantize:
        model = _settings(_module(spec.kind), spec.settings).similarity_model
        own = {"threshold": spec.threshold, "method": "objects"}
        spec = JudgeSpec("similarity", model if isinstance(model, Weights) else Weights(model), own)
    if spec.kind != "similarity" or not spec.weights or spec.weights.quantize:
        return None
    module = _module(spec.kind)
    held = _held(spec)
    defaults = module.Settings(method=held["method"])
    if spec.weights.name != module.DEFAULT_MODEL or _settings(module, held) != defaults:
        return None
    return SIMILARITY_ACCURACY[defaults.method]


def answers_questions(spec: JudgeSpec) -> bool:
    return _module(spec.kind).ANSWERS_QUESTIONS


def _module(kind: str) -> JudgeKind:
    return plugin_as(JudgeKind, JUDGES, kind)


def _decoded(module: JudgeKind, choice: JudgeChoice) -> dict[str, Any]:
    """A command line gives a list, a mapping or None as JSON text."""
    options, types = dict(choice.options), get_type_hints(module.Settings)
    for name, value in options.items():
        if name in types and isinstance(value, str) and value.startswith(("[", "{", "null")):
            with suppress(ValidationError):  # Then it is plain text, and is checked as such.
                options[name] = TypeAdapter(types[name]).validate_json(value)
    return options


def _to_store(module: JudgeKind, settings: Any) -> dict[str, Any]:
    """The earlier method is stored as it always was, so that its runs stay comparable."""
    values = TypeAdapter(module.Settings).dump_python(settings, mode="json")
    earlier = module.EARLIER_SETTINGS
    if all(values[name] == value for name, value in earlier.items()):
        return {name: value for name, value in values.items() if name not in earlier}
    return values


def _settings(module: JudgeKind, values: Mapping[str, Any]) -> Any:
    known = [setting.name for setting in fields(module.Settings)]
    for name in values:
        if name not in known:
            raise unknown("judge option", name, known)
    try:
        settings = TypeAdapter(module.Settings).validate_python(dict(values))
    except ValidationError as error:
        problem = error.errors()[0]
        raise OnesenseError(f"Judge option {problem['loc'][0]}: {problem['msg']}.") from error
    if not 0 < settings.threshold <= 1:
        raise OnesenseError("Judge option threshold: it must be above 0 and at most 1.")
    return settings
