"""Planning a gate's run: the baseline's prompts, seeds and judges, for another model."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from onesense.core.errors import OnesenseError, unknown
from onesense.core.runtime import Runtime
from onesense.core.user_code import Function, is_function
from onesense.judges import JudgeChoice, JudgeSpec, resolve_judge
from onesense.models.model_options import Model, resolve_model
from onesense.reports.comparing.losses import is_lost
from onesense.runs.identity import Part, identity
from onesense.runs.plan import slots
from onesense.runs.rechecking import recheck
from onesense.runs.request import Request, judge_choice, named_in, store_request
from onesense.runs.rounds import planned_rounds
from onesense.runs.spec import Rounds, Spec, differences, refuse_changes
from onesense.runs.store import Row, Run, open_if_run
from onesense.runs.trust import refuse_unnamed, signed

Judges = Sequence[JudgeChoice | str | Function]


def baseline_rows(baseline: Run, label: str | None) -> list[Row]:
    models = baseline.spec.models
    if label is None and len(models) > 1:
        raise OnesenseError(f"Choose one of {', '.join(models)} with --baseline-model.")
    if label is not None and label not in models:
        raise unknown("model in the baseline", label, models)
    if not (rows := [row for row in baseline.rows() if label in (None, row.model)]):
        raise OnesenseError(f"{baseline.folder} has no images to serve as a baseline.")
    return rows


def spec_to_repeat(
    baseline: Run, rows: Sequence[Row], judges: Judges | None, max_lost: float, runtime: Runtime
) -> Spec:
    """It has no model yet. It is read off the rows, as an imported baseline has no plan."""
    cases = {row.case.id for row in rows}
    seeds = baseline.spec.seeds if baseline.spec.rounds else {row.prompt.seed for row in rows}
    spec = replace(
        baseline.spec,
        cases=tuple(case for case in baseline.spec.cases if case.id in cases),
        include_flagged=any(row.case.flags for row in rows),
        strategies=tuple(dict.fromkeys(row.prompt.strategy for row in rows)),
        seeds=tuple(sorted(seeds)),
        models={},
        judges=_judges(baseline, judges, runtime),
        libraries={},
    )
    planned = {slot.key for slot in slots(spec)}
    for judge in spec.model_judges:
        lacking = len(planned - {row.prompt.key for row in rows if not is_lost(row, judge)})
        if 100 * lacking > max_lost * len(planned):
            raise OnesenseError(
                f"The baseline needs every case on every seed, and {judge!r} has no verdict on"
                f" {lacking:,} of those {len(planned):,} images. Finish it, raise --max-lost, or"
                " draw a whole run and use `onesense compare`."
            )
    return spec


def plan_gate(
    baseline: Run,
    spec: Spec,
    rows: Sequence[Row],
    model: Model,
    judges: Judges | None,
    folder: Path,
    runtime: Runtime,
) -> Run:
    """Start the run, or take it up again. It gets the baseline's prompts as they were written."""
    stored, label = open_if_run(folder), model.shown_as
    if stored:
        refuse_changes("baseline", _repeated(stored.spec), _repeated(spec))
        if others := stored.spec.models.keys() - {label}:
            raise OnesenseError(f"{folder} holds the model {others.pop()!r}. Use another folder.")
        if set(stored.spec.seeds) - set(spec.seeds):
            raise OnesenseError(f"{folder} has seeds that the baseline lacks. Use another folder.")
    rounds = planned_rounds(stored, spec.seeds)
    if spec.rounds:  # A baseline that stopped early has only the first rounds of its own order.
        rounds = Rounds(rounds.drawn, spec.rounds.seed_groups)
        if stored and (not stored.spec.rounds or _is_reordered(stored.spec.rounds, rounds)):
            raise OnesenseError(f"{folder} was begun with other seeds. Use another folder.")
    kept = stored.spec.models.get(label) if stored else None
    asked = replace(
        spec,
        rounds=rounds,
        models={label: resolve_model(model, kept, runtime)},
        judges=(stored.spec.judges if stored else {}) | spec.judges,
        signatures=(*spec.signatures, *(stored.spec.signatures if stored else ())),
    )
    asked = signed(asked, [*named_in(Request(models=[model], judges=judges)), *runtime.trust])
    used = [Part("judge", name) for name in spec.model_judges]
    refuse_unnamed(asked, [*used, Part("model", label)], runtime)
    for judge in used:
        recheck(baseline, asked, judge, runtime, strict=True)
    run = stored or Run(folder, asked)
    store_request(run, asked, runtime, [Part("model", label), *used], strict=True)
    # Every process copies them all, since it may have to do the others' shares.
    written = run.prompts.read()
    with run.prompts.appending() as append:
        for row in rows:
            if row.prompt.key not in written and (row.prompt.text or row.prompt.error):
                append(row.prompt)
    return run


def _is_reordered(stored: Rounds, asked: Rounds) -> bool:
    return stored.seed_groups != asked.seed_groups[: len(stored.seed_groups)]


def _repeated(spec: Spec) -> dict[str, object]:
    return {
        "benchmark": (spec.benchmark, spec.benchmark_version),
        "case": {case.id: case for case in spec.drawn_cases},
        "strategies": sorted(spec.strategies),
        "rewriting": spec.rewriting,
    }


def _judges(baseline: Run, chosen: Judges | None, runtime: Runtime) -> dict[str, JudgeSpec]:
    """The chosen judges, or all that can be run, and those that rescore them."""
    stored = baseline.spec.judges
    found = {name: stored[name] for name in baseline.spec.model_judges}
    if chosen is not None:
        found = {
            c.shown_as: _as_in_baseline(baseline, c, runtime) for c in map(judge_choice, chosen)
        }
    if not found:
        raise OnesenseError(f"A gate needs a judge. Run `onesense judge {baseline.folder}`.")
    return found | {name: judge for name, judge in stored.items() if judge.rescored_from in found}


def _as_in_baseline(baseline: Run, choice: JudgeChoice, runtime: Runtime) -> JudgeSpec:
    stored = baseline.spec.judges.get(choice.shown_as)
    is_label = choice == JudgeChoice(choice.shown_as) and not is_function(choice.name)
    if stored and is_label and choice.name in baseline.spec.model_judges:
        return stored
    problem = "has not judged the baseline"
    if stored:
        asked = resolve_judge(choice, stored, runtime)
        if not (change := next(differences(identity(stored), identity(asked)), None)):
            return asked
        problem = f"judged the baseline with other settings: {change}"
    raise OnesenseError(
        f"The judge {choice.shown_as!r} {problem}. Leave out --judge to use the baseline's, or"
        f" first run `onesense judge {baseline.folder}` with this one under a label of its own."
    )
