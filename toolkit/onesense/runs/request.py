"""Starting a run, or adding to one, from what a user asks for."""

import logging
import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

from onesense.benchmarks import BENCHMARKS, Benchmark, file_benchmark, load_benchmark, select_cases
from onesense.core import limits
from onesense.core.errors import OnesenseError
from onesense.core.inventory import INVENTORY_FILES
from onesense.core.nouns import Case
from onesense.core.plugins import STRATEGIES
from onesense.core.runtime import Runtime
from onesense.core.user_code import Function, function_label, is_function, reference_to
from onesense.core.vocabulary import BUILT_IN, Vocabulary, VocabularySource, load_vocabulary
from onesense.detection import detect_if_readable
from onesense.judges import JudgeChoice, default_judge, resolve_judge
from onesense.models.functions import pin_function
from onesense.models.model_options import Model, resolve_model
from onesense.models.presets import DEFAULT_MODEL
from onesense.models.weights import OPENAI_URL
from onesense.prompts.rewriting_options import Rewriting, needed_parts, resolve_rewriting
from onesense.prompts.strategies import StrategySpec, strategy_named
from onesense.runs.identity import Part, code_of, identity, parts, refuse_conflicts
from onesense.runs.plan import count_slots, parse_seeds
from onesense.runs.rechecking import recheck
from onesense.runs.rounds import planned_rounds
from onesense.runs.spec import KEEP_STORED_CASES, Spec, refuse_changes
from onesense.runs.store import Run, open_if_run
from onesense.runs.trust import signed

logger = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Request:
    """What to add to a run. Whatever is left out stays as stored, or takes its default.

    Args:
        benchmark: homonyms (the default), russian, names, tab, or a file of prompts.
        senses: A sense inventory in place of ours.
        only: The words, cases or TAB types to keep.
        include_flagged: Also draw TAB's flagged prompts.
        models: Each a name, a `Model`, a function, or a pipeline in memory.
        strategies: Each a name or a function. The default is raw.
        seeds: Such as "3", "0,2,5" or "0-49".
        rewriting: The models and instructions that strategies use.
        judges: Each a name, a `JudgeChoice` or a function. None means the run's judges or the
            default one, and [] means none.
        vocabulary: Your own words, as a YAML file or a mapping.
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

    @property
    def judge_choices(self) -> list[JudgeChoice]:
        return [j if isinstance(j, JudgeChoice) else JudgeChoice(j) for j in self.judges or ()]

    def named_parts(self) -> list[tuple[Part, Any]]:
        """Each model, judge and strategy, with the name or function that was given for it."""
        return [
            *((Part("model", model.shown_as), model.name) for model in self.model_choices),
            *((Part("judge", judge.shown_as), judge.name) for judge in self.judge_choices),
            *((Part("strategy", _strategy_label(s)), s) for s in self.strategies),
        ]


def prepare_run(
    folder: Path,
    request: Request,
    runtime: Runtime,
    *,
    in_rounds: bool = False,
    only_planning: bool = False,
) -> Run:
    """Check the whole request, and only then store it."""
    first: dict[Part, object] = {}
    for part, given in request.named_parts():
        # Two lambdas have one name, and the second would silently stand for both.
        if first.setdefault(part, given) != given and is_function(given):
            raise OnesenseError(f"Two functions are the {part}. Name or label them apart.")
    stored = open_if_run(folder)
    spec = _with_benchmark(stored.spec if stored else None, request)
    spec = _with_work(with_strategies(spec, request.strategies), request)
    if in_rounds:
        spec = replace(spec, rounds=planned_rounds(stored, spec.seeds))
    run = stored or Run(folder, spec)
    for model in request.model_choices or ([] if spec.models else [Model(DEFAULT_MODEL)]):
        asked = resolve_model(model, spec.models.get(model.shown_as), runtime)
        spec = replace(spec, models={**spec.models, model.shown_as: asked})
    declared = {part for name in spec.strategies for part in spec.strategy(name).needs}
    rewriting = resolve_rewriting(request.rewriting, spec.rewriting, declared, spec.cases, runtime)
    store_with_judges(run, replace(spec, rewriting=rewriting), request, runtime, only_planning)
    return run


def store_with_judges(
    run: Run, spec: Spec, request: Request, runtime: Runtime, only_planning: bool = False
) -> None:
    lacks_one = request.judges is None and not spec.model_judges
    for choice in [JudgeChoice(default_judge(spec.cases))] if lacks_one else request.judge_choices:
        asked = resolve_judge(choice, spec.judges.get(choice.shown_as), runtime)
        spec = replace(spec, judges={**spec.judges, choice.shown_as: asked})
    # Their stored work now counts as theirs. A served judge waits until it has work.
    used = [p for p, given in request.named_parts() if p.noun == "model" or is_function(given)]
    store_request(run, signed(spec, named_in(request)), runtime, () if only_planning else used)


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
    texts = [given.strip() for _, given in request.named_parts() if isinstance(given, str)]
    named = [reference_to(text, "") for text in texts if is_function(text)]
    named += [text for text in texts if "://" in text]
    if any(model.is_openai for model in request.model_choices):
        named.append(os.environ.get("OPENAI_BASE_URL") or OPENAI_URL)
    urls = [m.url for m in request.model_choices] + [j.url for j in request.judge_choices]
    return [*named, *urls, request.rewriting.lm_url]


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


def _with_benchmark(spec: Spec | None, request: Request) -> Spec:
    name, senses, only = request.benchmark, request.senses, request.only
    before = spec or Spec(benchmark="", benchmark_version="")
    vocabulary = vocabulary_for(spec, request.vocabulary)
    to_clarify = _asks_user(with_strategies(before, request.strategies))
    if to_clarify and before.benchmark == "prompts" and not _asks_user(before):
        _warn_of_unasked(before.cases)
    if spec and not (name or senses):
        stored = {case.id.casefold() for case in spec.cases}
        only = [case for case in only if case.casefold() not in stored]
        if not only:
            return spec
    if spec and not name and spec.benchmark not in BENCHMARKS:
        return _with_stored_prompts(spec, senses, only)
    name = name or (spec.benchmark if spec else "homonyms")
    senses = senses or (None if name == "tab" else stored_version(spec))
    if isinstance(name, Benchmark) or name in BENCHMARKS:
        benchmark = load_benchmark(name, senses, vocabulary)
    else:
        benchmark = file_benchmark(
            Path(name), senses, before.cases, to_clarify=to_clarify, vocabulary=vocabulary
        )
    spec = spec or Spec(
        benchmark=benchmark.name,
        benchmark_version=benchmark.version,
        vocabulary=dict(vocabulary.own),
    )
    version = "version (set by --senses)"
    had = {"name": spec.benchmark, version: spec.benchmark_version}
    asked = {"name": benchmark.name, version: benchmark.version}
    refuse_changes("benchmark", had, asked, KEEP_STORED_CASES)
    return spec.with_cases(benchmark.select(only))


def vocabulary_for(spec: Spec | None, given: VocabularySource) -> Vocabulary:
    """A run keeps the vocabulary that it began with, and needs no file to grow."""
    stored = Vocabulary(spec.vocabulary) if spec and spec.vocabulary else BUILT_IN
    vocabulary = stored if given is None else load_vocabulary(given)
    if spec:
        advice = "Leave out --vocabulary to go on with the stored one, or use another folder."
        refuse_changes("vocabulary", dict(stored.own), dict(vocabulary.own), advice)
    return vocabulary


def stored_version(spec: Spec | None) -> str | None:
    """The version of our inventory that a run began with, and so grows on."""
    version = spec.benchmark_version.partition("+")[0] if spec else None
    return version if version in INVENTORY_FILES else None


def _asks_user(spec: Spec) -> bool:
    return any(spec.strategy(name).asks_user for name in spec.strategies)


def _warn_of_unasked(cases: Sequence[Case]) -> None:
    if unasked := [c.text for c in cases if c.type == "prompt" and detect_if_readable(c.text)]:
        logger.warning(
            "%r is stored to be judged as a whole, so nothing is asked about it"
            " (prompts like it: %d). To clarify it, start a new run with this strategy.",
            *(unasked[0], len(unasked)),
        )


def _with_stored_prompts(spec: Spec, senses: str | Path | None, only: Sequence[str]) -> Spec:
    """A run does not keep its prompt file, so without it there is nothing to add."""
    if senses:
        raise OnesenseError("This run's prompts keep their senses. Give --benchmark FILE too.")
    try:
        select_cases(spec.cases, only)
    except OnesenseError as error:
        raise OnesenseError(f"{error} To add prompts, give --benchmark FILE.") from error
    return spec


def _strategy_label(strategy: str | Function) -> str:
    if callable(strategy) or is_function(strategy.strip()):
        return function_label(strategy if callable(strategy) else strategy.strip())
    return strategy.strip().casefold()


def with_strategies(spec: Spec, asked: Sequence[str | Function]) -> Spec:
    """Code that the run knows already, unchanged, is not imported."""
    own = dict(spec.own_strategies)
    functions = {_strategy_label(strategy): strategy for strategy in asked if is_function(strategy)}
    names = tuple(dict.fromkeys([*spec.strategies, *map(_strategy_label, asked)])) or ("raw",)
    for name in names:
        if name in functions:
            if name in STRATEGIES.built_in:
                raise OnesenseError(f"{name!r} is a built-in strategy. Rename the function.")
            found = StrategySpec(code=pin_function(functions[name], f"strategy {name}"))
            if own.get(name) != found:
                strategy_named(name, found.code)
            own[name] = found
        elif name not in own and name not in STRATEGIES.built_in:
            own[name] = StrategySpec.of(strategy_named(name))
    return replace(spec, strategies=names, own_strategies=own)
