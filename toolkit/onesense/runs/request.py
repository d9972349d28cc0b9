"""Starting a run, or adding to one, from what a user asks for."""

import logging
import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

from onesense.benchmarks import Benchmark
from onesense.core import limits
from onesense.core.errors import OnesenseError
from onesense.core.runtime import Runtime
from onesense.core.user_code import Function, is_function, reference_to
from onesense.judges import JudgeChoice, default_judge, resolve_judge
from onesense.models.model_options import Model, resolve_model
from onesense.models.presets import DEFAULT_MODEL
from onesense.models.weights import OPENAI_URL
from onesense.prompts.rewriting_options import Rewriting, needed_parts, resolve_rewriting
from onesense.runs.cases import with_benchmark
from onesense.runs.identity import Part, code_of, identity, parts, refuse_conflicts
from onesense.runs.plan import count_slots, parse_seeds
from onesense.runs.rechecking import recheck
from onesense.runs.rounds import planned_rounds
from onesense.runs.spec import Spec
from onesense.runs.store import Run, open_if_run
from onesense.runs.strategies import strategy_label, with_strategies
from onesense.runs.trust import signed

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
    folder: Path,
    request: Request,
    runtime: Runtime,
    *,
    in_rounds: bool = False,
    only_planning: bool = False,
) -> Run:
    """Check the whole request, and only then store it."""
    _refuse_shared_names(request)
    stored = open_if_run(folder)
    spec = with_benchmark(
        stored.spec if stored else None,
        request.benchmark,
        senses=request.senses,
        only=request.only,
        strategies=request.strategies,
        words=request.vocabulary,
    )
    spec = _with_work(with_strategies(spec, request.strategies), request)
    if in_rounds:
        spec = replace(spec, rounds=planned_rounds(stored, spec.seeds))
    run = stored or Run(folder, spec)
    for model in request.model_choices or ([] if spec.models else [Model(DEFAULT_MODEL)]):
        asked = resolve_model(model, spec.models.get(model.shown_as), runtime)
        spec = replace(spec, models={**spec.models, model.shown_as: asked})
    declared = {part for name in spec.strategies for part in spec.strategy(name).needs}
    rewriting = resolve_rewriting(request.rewriting, spec.rewriting, declared, spec.cases, runtime)
    spec = signed(
        with_judges(replace(spec, rewriting=rewriting), request.judges, runtime), named_in(request)
    )
    store_request(run, spec, runtime, () if only_planning else used_by(request))
    return run


def with_judges(
    spec: Spec, judges: Sequence[JudgeChoice | str | Function] | None, runtime: Runtime
) -> Spec:
    if judges is None:
        judges = [] if spec.model_judges else [default_judge(spec.cases)]
    for choice in map(judge_choice, judges):
        asked = resolve_judge(choice, spec.judges.get(choice.shown_as), runtime)
        spec = replace(spec, judges={**spec.judges, choice.shown_as: asked})
    return spec


def store_request(
    run: Run, asked: Spec, runtime: Runtime, used: Collection[Part] = (), *, strict: bool = False
) -> None:
    """Settings that have made nothing yet, as when a model would not load, may be put right.

    Parts that are `used`, or are now found elsewhere, must still do what they did.
    """
    asked = signed(asked, runtime.trust)
    old, new = parts(run.spec), parts(asked)
    moved = [p for p in old if p in new and old[p] != new[p] and _has_made(run, p, old[p])]
    before, after = ({part: identity(side[part]) for part in moved} for side in (old, new))
    refuse_conflicts(before, after, "This run's")
    for part in (part for part in old if part in moved or part in used):
        recheck(run, asked, part, runtime, strict=strict)
    run.save_spec(asked)


def _has_made(run: Run, part: Part, settings: object) -> bool:
    """A function's failures do not count: it may just have been broken."""
    spec, records = run.spec, list[Any]()
    if part.noun == "model":
        records = [image for image in run.images if image.model == part.label]
    elif part.noun == "judge":
        records = [verdict for verdict in run.verdicts if verdict.judge == part.label]
    elif part.noun in ("strategy", "setting"):
        users = {part.label} if part.noun == "strategy" else set()
        for name in spec.strategies if part.noun == "setting" else ():
            needs = needed_parts(spec.strategy(name).needs, spec.rewriting.clarifier, spec.cases)
            users |= {name} if part.label in needs else set()
        records = [p for p in chain(run.prompts, run.drafts) if p.strategy in users]
    return any(not (record.error and code_of(settings)) for record in records)


def named_in(request: Request) -> list[str | None]:
    """The functions and addresses that the user has typed or set, as a spec would hold them."""
    models, judges = request.model_choices, list(map(judge_choice, request.judges or ()))
    choices: list[Model | JudgeChoice] = [*models, *judges]
    names = [*(choice.name for choice in choices), *request.strategies]
    texts = [name.strip() for name in names if isinstance(name, str)]
    named = [reference_to(text, "") for text in texts if is_function(text)]
    named += [text for text in texts if "://" in text]
    if any(model.is_openai for model in models):
        named.append(os.environ.get("OPENAI_BASE_URL") or OPENAI_URL)
    return [*named, *(choice.url for choice in choices), request.rewriting.lm_url]


def used_by(request: Request) -> list[Part]:
    """The parts whose stored work now counts as theirs. A served judge waits until it has work."""
    judges = map(judge_choice, request.judges or ())
    return [
        *(Part("model", model.shown_as) for model in request.model_choices),
        *(Part("judge", judge.shown_as) for judge in judges if is_function(judge.name)),
        *(Part("strategy", strategy_label(s)) for s in request.strategies if is_function(s)),
    ]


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
