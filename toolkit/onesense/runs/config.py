"""The settings file that repeats a run. Its keys are the flags of `onesense run`."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import fields
from pathlib import Path

import yaml
from pydantic import TypeAdapter

from onesense.benchmarks import BENCHMARKS, Benchmark, load_benchmark
from onesense.core.errors import OnesenseError
from onesense.core.user_code import is_function, is_in_memory
from onesense.judges import JudgeSpec, judge_options
from onesense.models.generators import IMPORTED, ModelSpec
from onesense.models.model_options import Model
from onesense.models.presets import PAPER_PRESETS
from onesense.models.servers.request_fields import read_fields
from onesense.models.weights import Weights
from onesense.prompts.questions.few_shot import read_shots
from onesense.runs.plan import format_seeds
from onesense.runs.spec import Spec
from onesense.runs.store import open_run

Settings = dict[str, object]


def config(folder: str | Path) -> str:
    """YAML for `onesense run --config`, which asks for this run again with its models pinned.

    Args:
        folder: The run.
    """
    spec = open_run(folder).spec
    drawn = {label: model for label, model in spec.models.items() if model.source != IMPORTED}
    if not drawn:
        raise OnesenseError(f"{folder} holds imported images, which no settings can draw again.")
    own = {name: strategy.code for name, strategy in spec.own_strategies.items()}
    settings = {
        "strategy": [_pinned(own.get(name)) or name for name in spec.strategies],
        "seeds": format_seeds(spec.seeds),
        "include_flagged": spec.include_flagged or None,
        "model": [_model(label, model) for label, model in drawn.items()],
        "judge": [_judge(label, spec.judges[label]) for label in spec.model_judges] or "none",
        **_rewriting(spec),
        "vocabulary": spec.vocabulary or None,
        **_benchmark(spec),
    }
    text = yaml.safe_dump(_as_flags(settings), sort_keys=False, allow_unicode=True, width=100)
    return "".join(f"# {caveat}\n" for caveat in _caveats(spec)) + text


def _caveats(spec: Spec) -> Iterator[str]:
    if any(model.source == IMPORTED for model in spec.models.values()):
        yield "The run's imported images are not repeated."
    if spec.seeds_drawn < len(spec.seeds):
        yield "The run stopped early. This asks for all of its seeds."
    clarifier = spec.rewriting.clarifier
    if clarifier and clarifier.shots and clarifier.shots != read_shots(None, clarifier.mode):
        yield "The run had its own few-shot examples. Name their file under `shots`."


def _benchmark(spec: Spec) -> Settings:
    """A benchmark that cannot be had by name is written out, since its file may have changed."""
    if spec.benchmark in BENCHMARKS:
        named = load_benchmark(spec.benchmark)
        if named.version == spec.benchmark_version and set(spec.cases) <= set(named.cases):
            only = None if spec.cases == named.cases else [case.id for case in spec.cases]
            return {"benchmark": spec.benchmark, "only": only}
    whole = Benchmark(spec.benchmark, spec.benchmark_version, spec.cases)
    written = TypeAdapter(Benchmark).dump_python(whole, mode="json", exclude_defaults=True)
    return {"benchmark": written}


def _model(label: str, model: ModelSpec) -> Settings:
    weights, name = model.weights, model.source
    if model.preset and model.preset.partition(":")[0] in PAPER_PRESETS:
        name = model.preset
    elif model.source in ("diffusers", "providers", "py"):
        name = str(_pinned(weights))
    elif weights and weights.url:
        name = f"{model.source}:{weights.name}"
    settings = {part.name: getattr(model, part.name, None) for part in fields(Model)}
    settings |= {"base": _pinned(model.base), "lora": _pinned(model.lora), "label": label}
    # A model's own flag is plain --quantize.
    quantize = {"model_quantize": None, "quantize": weights and weights.quantize}
    return {"model": name} | settings | _served("model", weights) | quantize


def _judge(label: str, judge: JudgeSpec) -> Settings:
    model = str(_pinned(judge.weights))
    name = model if is_function(model) or model == judge.kind else f"{judge.kind}:{model}"
    named = {"judge": name, "judge_label": label, "judge_option": judge_options(judge)}
    return named | _served("judge", judge.weights)


def _rewriting(spec: Spec) -> Settings:
    parts, clarifier = vars(spec.rewriting).items(), spec.rewriting.clarifier
    settings: Settings = {name: _pinned(part) for name, part in parts if isinstance(part, Weights)}
    if spec.rewriting.lm and spec.rewriting.translator == spec.rewriting.lm:
        settings["translator"] = "lm"
    if (expansion := spec.rewriting.expansion) and not expansion.english.examples:
        settings["template"] = expansion.english.instruction
    if clarifier:
        settings |= {"clarifier": clarifier.source, "mode": clarifier.mode}
    settings["lm_precision"] = spec.rewriting.lm and spec.rewriting.lm.precision
    return settings | _served("lm", spec.rewriting.lm)


def _served(prefix: str, weights: Weights | None) -> Settings:
    # As JSON, since the flag would read a text such as "1" as a number.
    fields = read_fields(weights.request_fields if weights else None)
    parts = {f"{prefix}_{part}": getattr(weights, part, None) for part in ("url", "quantize")}
    return parts | {f"{prefix}_field": {k: json.dumps(v) for k, v in fields.items()} or None}


def _pinned(weights: Weights | None) -> str | None:
    if weights and is_function(weights.name) and is_in_memory(weights.name):
        raise OnesenseError(
            "The run used an object that a program held in memory; no file can name it."
        )
    return "@".join(filter(None, (weights.name, weights.hub_revision))) if weights else None


def _as_flags(settings: Mapping[str, object]) -> Settings:
    def spelled(key: str, value: object) -> object:
        is_group = key in ("model", "judge") and isinstance(value, list)
        return [_as_flags(one) for one in value] if is_group else value  # type: ignore[attr-defined]

    return {k.replace("_", "-"): spelled(k, v) for k, v in settings.items() if v is not None}
