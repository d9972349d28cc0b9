"""Starting a run, or adding to one, from what a user asks for."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from onesense.benchmarks import load_benchmark, select_cases
from onesense.core import limits
from onesense.core.errors import OnesenseError
from onesense.core.runtime import Runtime
from onesense.judges import JudgeChoice, default_judge, resolve_judge
from onesense.models.model_options import Model, resolve_model
from onesense.models.presets import DEFAULT_MODEL
from onesense.prompts.rewriting_options import Rewriting, needed_parts, resolve_rewriting
from onesense.prompts.strategies import strategy_named
from onesense.runs.plan import count_slots, parse_seeds
from onesense.runs.spec import KEEP_STORED_CASES, Spec, differences, refuse_changes
from onesense.runs.store import Run, open_if_run

logger = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Request:
    """What to add to a run. Whatever is left out stays as stored, or takes its default.

    `judges=None` means the run's judges or the default one, and `judges=[]` means none.
    """

    benchmark: str | Path | None = None
    senses: str | Path | None = None
    only: Sequence[str] = ()
    include_flagged: bool = False
    models: Sequence[Model | str] = ()
    strategies: Sequence[str] = ()
    seeds: str | None = None
    rewriting: Rewriting = Rewriting()
    judges: Sequence[JudgeChoice | str] | None = None

    @property
    def model_choices(self) -> list[Model]:
        return [Model(model) if isinstance(model, str) else model for model in self.models]


def prepare_run(folder: Path, request: Request, runtime: Runtime) -> Run:
    """Check the whole request, and only then store it."""
    stored = open_if_run(folder)
    spec = _with_work(_with_benchmark(stored.spec if stored else None, request), request)
    run = stored or Run(folder, spec)
    for model in request.model_choices or ([] if spec.models else [Model(DEFAULT_MODEL)]):
        asked = resolve_model(model, spec.models.get(model.shown_as), runtime)
        spec = replace(spec, models={**spec.models, model.shown_as: asked})
    rewriting = resolve_rewriting(request.rewriting, spec.rewriting, spec.strategies, spec.cases)
    store_request(run, with_judges(replace(spec, rewriting=rewriting), request.judges))
    return run


def with_judges(spec: Spec, judges: Sequence[JudgeChoice | str] | None) -> Spec:
    if judges is None:
        judges = [] if spec.model_judges else [default_judge(spec.cases)]
    for choice in map(judge_choice, judges):
        asked = resolve_judge(choice, spec.judges.get(choice.shown_as))
        spec = replace(spec, judges={**spec.judges, choice.shown_as: asked})
    return spec


def store_request(run: Run, asked: Spec) -> None:
    """Settings that have made nothing yet, as when a model would not load, may be put right."""
    for label, model in _changed(run.spec.models, asked.models):
        if any(image.model == label for image in run.images.read().values()):
            advice = "Give the new settings their own --label, or use another folder."
            refuse_changes(f"model {label!r}", model, asked.models[label], advice)
    for label, judge in _changed(run.spec.judges, asked.judges):
        if any(verdict.judge == label for verdict in run.verdicts.read().values()):
            advice = "Give the new settings their own --judge-label."
            refuse_changes(f"judge {label!r}", judge, asked.judges[label], advice)
    rewriting = run.spec.rewriting
    for part, stored in _changed(vars(rewriting), vars(asked.rewriting)):
        used_by = {
            name
            for name in asked.strategies
            if part in needed_parts(name, rewriting.clarifier, asked.cases)
        }
        if any(prompt.strategy in used_by for prompt in chain(run.prompts, run.drafts)):
            refuse_changes(f"--{part.replace('_', '-')}", stored, getattr(asked.rewriting, part))
    run.save_spec(asked)


def _changed(stored: Mapping[str, object], asked: Mapping[str, object]) -> list[tuple[str, object]]:
    settings = ((name, value) for name, value in stored.items() if value is not None)
    return [(name, value) for name, value in settings if any(differences(value, asked[name]))]


def judge_choice(judge: JudgeChoice | str) -> JudgeChoice:
    return JudgeChoice(judge) if isinstance(judge, str) else judge


def _with_benchmark(spec: Spec | None, request: Request) -> Spec:
    if spec and not (request.benchmark or request.senses or request.only):
        return spec
    benchmark = load_benchmark(
        request.benchmark or (spec.benchmark if spec else "homonyms"), request.senses
    )
    asked = Spec(benchmark=benchmark.name, benchmark_version=benchmark.version)
    spec = spec or asked
    refuse_changes(
        "benchmark",
        {"name": spec.benchmark, "version (set by --senses)": spec.benchmark_version},
        {"name": asked.benchmark, "version (set by --senses)": asked.benchmark_version},
        KEEP_STORED_CASES,
    )
    cases = select_cases(benchmark.cases, request.only) if request.only else benchmark.cases
    return spec.with_cases(cases)


def _with_work(spec: Spec, request: Request) -> Spec:
    strategies = [name.strip().casefold() for name in request.strategies]
    for name in strategies:
        strategy_named(name)
    seeds = () if request.seeds is None else parse_seeds(request.seeds)
    spec = replace(
        spec,
        strategies=tuple(dict.fromkeys([*spec.strategies, *strategies])) or ("raw",),
        seeds=tuple(sorted({*spec.seeds, *seeds})) or (0,),
        include_flagged=spec.include_flagged or request.include_flagged,
    )
    limits.check_limit("The run has too many prompts", count_slots(spec), limits.PLANNED_PROMPTS)
    if not spec.drawn_cases:
        flags = ", ".join(sorted({flag for case in spec.cases for flag in case.flags}))
        raise OnesenseError(f"Every chosen case is flagged ({flags}). Add --include-flagged.")
    if left_out := len(spec.cases) - len(spec.drawn_cases):
        logger.info("%d flagged prompts are left out; --include-flagged draws them.", left_out)
    return spec
