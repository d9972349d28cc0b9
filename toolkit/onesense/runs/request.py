"""Starting a run, or adding to one, from what a user asks for."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

from onesense.benchmarks import Benchmark
from onesense.core import limits
from onesense.core.errors import OnesenseError
from onesense.core.runtime import Runtime
from onesense.core.user_code import FUNCTION, Function, is_function
from onesense.judges import JudgeChoice, default_judge, resolve_judge
from onesense.models.model_options import Model, resolve_model
from onesense.models.presets import DEFAULT_MODEL
from onesense.prompts.rewriting_options import Rewriting, needed_parts, resolve_rewriting
from onesense.runs.cases import with_benchmark
from onesense.runs.plan import count_slots, parse_seeds
from onesense.runs.rounds import planned_rounds
from onesense.runs.spec import Spec, differences, refuse_changes
from onesense.runs.stages.supervision import MENDED
from onesense.runs.store import Run, open_if_run
from onesense.runs.strategies import strategy_label, with_strategies

logger = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Request:
    """What to add to a run. Whatever is left out stays as stored, or takes its default.

    `judges=None` means the run's judges or the default one, and `judges=[]` means none.
    A model, judge or strategy may be a function, and a model also a pipeline in memory.
    """

    benchmark: str | Path | Benchmark | None = None
    senses: str | Path | None = None
    only: Sequence[str] = ()
    include_flagged: bool = False
    models: Sequence[Model | str | Function] = ()
    strategies: Sequence[str | Function] = ()
    seeds: str | None = None
    rewriting: Rewriting = Rewriting()
    judges: Sequence[JudgeChoice | str | Function] | None = None
    vocabulary: str | Path | Mapping[str, Any] | None = None

    @property
    def model_choices(self) -> list[Model]:
        return [model if isinstance(model, Model) else Model(model) for model in self.models]


def prepare_run(
    folder: Path, request: Request, runtime: Runtime, *, in_rounds: bool = False
) -> Run:
    """Check the whole request, and only then store it."""
    _refuse_shared_names(request)
    stored = open_if_run(folder)
    spec = with_benchmark(stored.spec if stored else None, request)
    spec = _with_work(with_strategies(spec, request.strategies), request)
    if in_rounds:
        spec = replace(spec, rounds=planned_rounds(stored, spec.seeds))
    run = stored or Run(folder, spec)
    for model in request.model_choices or ([] if spec.models else [Model(DEFAULT_MODEL)]):
        asked = resolve_model(model, spec.models.get(model.shown_as), runtime)
        spec = replace(spec, models={**spec.models, model.shown_as: asked})
    declared = {part for name in spec.strategies for part in spec.strategy(name).needs}
    rewriting = resolve_rewriting(request.rewriting, spec.rewriting, declared, spec.cases)
    store_request(run, with_judges(replace(spec, rewriting=rewriting), request.judges), runtime)
    return run


def with_judges(spec: Spec, judges: Sequence[JudgeChoice | str | Function] | None) -> Spec:
    if judges is None:
        judges = [] if spec.model_judges else [default_judge(spec.cases)]
    for choice in map(judge_choice, judges):
        asked = resolve_judge(choice, spec.judges.get(choice.shown_as))
        spec = replace(spec, judges={**spec.judges, choice.shown_as: asked})
    return spec


def store_request(run: Run, asked: Spec, runtime: Runtime) -> None:
    """Settings that have made nothing yet, as when a model would not load, may be put right.

    So may a function, by a command that retries its failures.
    """
    for name, strategy in _changed(run.spec.own_strategies, asked.own_strategies):
        if not runtime.retry_failed and any(p.strategy == name and p.text for p in run.prompts):
            refuse_changes(
                f"strategy {name!r}",
                strategy,
                asked.own_strategies[name],
                f"Give the new function another name.{MENDED}",
            )
    for label, model in _changed(run.spec.models, asked.models):
        is_code = model.source == asked.models[label].source == FUNCTION
        made = (
            image for image in run.images if image.model == label and (image.path or not is_code)
        )
        if not (is_code and runtime.retry_failed) and any(made):
            advice = (
                "Give the new settings their own --label, or use another folder." + MENDED * is_code
            )
            refuse_changes(f"model {label!r}", model, asked.models[label], advice)
    for label, judge in _changed(run.spec.judges, asked.judges):
        is_code = judge.kind == asked.judges[label].kind == FUNCTION
        given = (v for v in run.verdicts if v.judge == label and not (v.error and is_code))
        if not (is_code and runtime.retry_failed) and any(given):
            advice = "Give the new settings their own --judge-label." + MENDED * is_code
            refuse_changes(f"judge {label!r}", judge, asked.judges[label], advice)
    rewriting = run.spec.rewriting
    for part, stored in _changed(vars(rewriting), vars(asked.rewriting)):
        used_by = {
            name
            for name in asked.strategies
            if part in needed_parts(asked.strategy(name).needs, rewriting.clarifier, asked.cases)
        }
        if any(prompt.strategy in used_by for prompt in chain(run.prompts, run.drafts)):
            refuse_changes(f"--{part.replace('_', '-')}", stored, getattr(asked.rewriting, part))
    run.save_spec(asked)


def _changed(stored: Mapping[str, Any], asked: Mapping[str, Any]) -> list[tuple[str, Any]]:
    settings = ((name, value) for name, value in stored.items() if value is not None)
    return [(name, value) for name, value in settings if any(differences(value, asked[name]))]


def judge_choice(judge: JudgeChoice | str | Function) -> JudgeChoice:
    return judge if isinstance(judge, JudgeChoice) else JudgeChoice(judge)


def _with_work(spec: Spec, request: Request) -> Spec:
    seeds = () if request.seeds is None else parse_seeds(request.seeds)
    spec = replace(
        spec,
        seeds=tuple(sorted({*spec.seeds, *seeds})) or (0,),
        rounds=None if seeds else spec.rounds,  # Naming seeds asks for all of them.
        include_flagged=spec.include_flagged or request.include_flagged,
    )
    limits.check_limit("The run has too many prompts", count_slots(spec), limits.PLANNED_PROMPTS)
    if not spec.drawn_cases:
        flags = ", ".join(sorted({flag for case in spec.cases for flag in case.flags}))
        raise OnesenseError(f"Every chosen case is flagged ({flags}). Add --include-flagged.")
    if left_out := len(spec.cases) - len(spec.drawn_cases):
        logger.info("%d flagged prompts are left out; --include-flagged draws them.", left_out)
    return spec


def _refuse_shared_names(request: Request) -> None:
    """Two lambdas have one name, and the second would silently stand for both."""
    named = [("model", model.shown_as, model.name) for model in request.model_choices]
    named += [("judge", j.shown_as, j.name) for j in map(judge_choice, request.judges or ())]
    named += [("strategy", strategy_label(s), s) for s in request.strategies]
    first: dict[tuple[str, str], object] = {}
    for noun, label, given in named:
        if first.setdefault((noun, label), given) != given and is_function(given):
            raise OnesenseError(
                f"Two functions are the {noun} {label!r}. Name or label them apart."
            )
