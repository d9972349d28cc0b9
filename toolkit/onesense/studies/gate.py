"""Is a new model worse than a baseline run? It draws only the images that the answer needs."""

import json
import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from onesense.core.errors import OnesenseError, unknown
from onesense.core.files import write_atomically
from onesense.core.runtime import Runtime
from onesense.core.user_code import Function, is_function
from onesense.judges import JudgeChoice, JudgeSpec, resolve_judge
from onesense.models.model_options import Model, resolve_model
from onesense.reports.comparing.comparison import Sides, Stopped, check_limits, compare_sides
from onesense.reports.comparing.comparison_page import PAGE, write_page
from onesense.reports.comparing.comparison_shapes import GATED_METRICS, Comparison
from onesense.reports.comparing.gate_decision import Figure, SequentialGate
from onesense.reports.comparing.losses import MAX_LOST, is_lost
from onesense.reports.comparing.matching import Match
from onesense.runs.identity import Part, dropped_by, identity, refuse_other_drops
from onesense.runs.plan import count_slots, slots
from onesense.runs.rechecking import doubt_about, recheck
from onesense.runs.request import Request, named_in, store_request
from onesense.runs.rounds import by_round, finished_rounds, planned_rounds
from onesense.runs.spec import Rounds, Spec, differences, refuse_changes
from onesense.runs.stages.supervision import KeepsFailingError
from onesense.runs.store import GATE_FILE, Row, Run, open_if_run, open_run
from onesense.runs.trust import refuse_unnamed, signed
from onesense.runs.views import group_rows, judge_views

logger = logging.getLogger(__name__)


def gate(
    baseline: str | Path,
    model: Model | str | Function,
    out: str | Path,
    *,
    fail_above: float,
    budget: int | None = None,
    max_lost: float = MAX_LOST,
    baseline_model: str | None = None,
    judges: Sequence[JudgeChoice | str | Function] | None = None,
    runtime: Runtime | None = None,
) -> Comparison:
    """Draw a baseline's prompts with another model, until it is certain whether that is worse.

    Args:
        baseline: The run whose prompts, seeds and judges are used.
        model: The new model, as in `Request`.
        out: The new run's folder.
        fail_above: It has "failed" where the single-sense rate or faithfulness of these cases
            falls, or their HDR rises, by more than these points, and "passed" where none does.
        budget: The most images to draw. It is "undecided" once they or the baseline's seeds end.
        max_lost: It also fails where more than this percentage of the images is lost.
        baseline_model: A label, where the baseline has several models.
        judges: Those of the baseline's judges to use. The default is all.
        runtime: See `Runtime`.
    """
    forget_verdict(baseline, out)
    check_limits(fail_above, max_lost)
    old, runtime = open_run(baseline), runtime or Runtime()
    model = model if isinstance(model, Model) else Model(model)
    rows, request = _baseline_rows(old, baseline_model), Request(models=[model], judges=judges)
    spec = _spec_to_repeat(old, rows, request, max_lost, runtime)
    size = count_slots(spec) // spec.seeds_drawn
    if budget is not None and budget < size:
        raise OnesenseError(f"--budget must be at least {size:,} images, one seed of each prompt.")
    last = min(spec.seeds_drawn, budget // size) if budget else spec.seeds_drawn
    test = SequentialGate(_figures(spec, rows), fail_above, max_lost)
    new = _plan_gate(old, spec, rows, request, Path(out), runtime)
    stored = sum(1 for _ in new.images)
    found, rounds, crash = _draw(new, spec, rows, test, last, runtime)
    images = len(new.images.read()) if crash else rounds * size
    sides = Sides(old, new, found, fail_above, max_lost, Stopped(test, crash, rounds, images, rows))
    result = compare_sides(sides)
    if result["conclusive"] and stored == sum(1 for _ in new.images):
        _refuse_if_only_stored(new, Part("model", model.shown_as), runtime)
    result["model"], result["baseline"] = model.shown_as, rows[0].model
    write_page(new.folder / PAGE, sides, result)
    write_atomically(new.folder / GATE_FILE, json.dumps(result, indent=1).encode())
    return result


def forget_verdict(baseline: str | Path, out: str | Path) -> None:
    """First of all, so that no refusal or crash leaves an earlier answer standing."""
    if Path(baseline).resolve() == Path(out).resolve():
        raise OnesenseError("--out must be another folder than the baseline.")
    for name in (GATE_FILE, PAGE) if Path(out).is_dir() else ():
        Path(out, name).unlink(missing_ok=True)


def _refuse_if_only_stored(new: Run, part: Part, runtime: Runtime) -> None:
    if not new.rechecked.get(part) and (doubt := doubt_about(new, part, runtime)):
        raise OnesenseError(
            f"The images in {new.folder} decide the gate already, and nothing shows that the {part}"
            f" still draws them: {doubt}. Give another --out."
        )


def _draw(
    new: Run, spec: Spec, rows: Sequence[Row], test: SequentialGate, last: int, runtime: Runtime
) -> tuple[list[Match], int, str | None]:
    """What was compared, in how many rounds, and the error of a model that keeps failing."""
    assert new.spec.rounds
    every = replace(new.spec.rounds, drawn=len(spec.seeds))
    planned, (model,) = by_round(replace(new.spec, rounds=every), rows), new.spec.models
    drops = {judge: _drops(rows, judge) for judge in spec.model_judges}
    before, after, rounds, crash = list[Row](), list[Row](), 0, None
    try:
        for drawn in finished_rounds(new, runtime, last):
            for judge, stored in drops.items():
                refuse_other_drops(Part("judge", judge), stored, _drops(drawn, judge))
            _add(test, _matches(spec, model, planned[rounds], drawn))
            before, after, rounds = before + planned[rounds], after + drawn, rounds + 1
            worse = f"B is worse by at most {test.most:.1f} points"
            logger.info("After %d images, %s.", len(after), worse)
            if test.outcome != "undecided":
                break
    except KeepsFailingError as error:
        if error.part != Part("model", model):
            raise
        crash = str(error)
    return _matches(spec, model, before, after), rounds, crash


def _add(test: SequentialGate, found: Sequence[Match]) -> None:
    for match in found:
        judge = str(match.view.judge)
        changes = {
            (match.strategy, judge, metric): {
                case: [pair.after - pair.before for pair in pairs]
                for case, pairs in match.pairs.get(metric, {}).items()
            }
            for metric in GATED_METRICS
        }
        by_case = group_rows(match.after, lambda row: row.case.id).items()
        lost = {case: [is_lost(row, judge) for row in group] for case, group in by_case}
        test.add(changes, {(match.strategy, judge): lost})


def _drops(rows: Sequence[Row], judge: str) -> list[str]:
    return dropped_by(row.verdicts[judge] for row in rows if judge in row.verdicts)


def _matches(spec: Spec, model: str, before: Sequence[Row], after: Sequence[Row]) -> list[Match]:
    """An image counts only where the baseline has a verdict to hold it against."""
    old, new = (group_rows(rows, lambda row: row.prompt.strategy) for rows in (before, after))
    found = []
    for strategy, rows in old.items():
        for view in judge_views(spec):
            scored = {row.prompt.key for row in rows if not is_lost(row, view.judge)}
            held = [row for row in new.get(strategy, []) if row.prompt.key in scored]
            found.append(Match(rows[0].model, model, strategy, view, rows, held))
    return found


def _figures(spec: Spec, rows: Sequence[Row]) -> list[Figure]:
    figures = [
        (match.strategy, str(match.view.judge), metric)
        for match in _matches(spec, "", rows, rows)
        for metric in GATED_METRICS
        if metric in match.pairs
    ]
    if not figures:
        raise OnesenseError(
            "The baseline has no single-sense rate, HDR or faithfulness to gate on."
        )
    return figures


def _baseline_rows(baseline: Run, label: str | None) -> list[Row]:
    models = baseline.spec.models
    if label is None and len(models) > 1:
        raise OnesenseError(f"Choose one of {', '.join(models)} with --baseline-model.")
    if label is not None and label not in models:
        raise unknown("model in the baseline", label, models)
    if not (rows := [row for row in baseline.rows() if label in (None, row.model)]):
        raise OnesenseError(f"{baseline.folder} has no images to serve as a baseline.")
    return rows


def _spec_to_repeat(
    baseline: Run, rows: Sequence[Row], request: Request, max_lost: float, runtime: Runtime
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
        judges=_judges(baseline, request, runtime),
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


def _plan_gate(
    baseline: Run, spec: Spec, rows: Sequence[Row], request: Request, folder: Path, runtime: Runtime
) -> Run:
    """Start the run, or take it up again. It gets the baseline's prompts as they were written."""
    (model,) = request.model_choices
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
        begun = stored.spec.rounds if stored else rounds
        if not begun or begun.seed_groups != rounds.seed_groups[: len(begun.seed_groups)]:
            raise OnesenseError(f"{folder} was begun with other seeds. Use another folder.")
    kept = stored.spec.models.get(label) if stored else None
    asked = replace(
        spec,
        rounds=rounds,
        models={label: resolve_model(model, kept, runtime)},
        judges=(stored.spec.judges if stored else {}) | spec.judges,
        signatures=(*spec.signatures, *(stored.spec.signatures if stored else ())),
    )
    asked = signed(asked, [*named_in(request), *runtime.trust])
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


def _repeated(spec: Spec) -> dict[str, object]:
    return {
        "benchmark": (spec.benchmark, spec.benchmark_version),
        "case": {case.id: case for case in spec.drawn_cases},
        "strategies": sorted(spec.strategies),
        "rewriting": spec.rewriting,
    }


def _judges(baseline: Run, request: Request, runtime: Runtime) -> dict[str, JudgeSpec]:
    """The chosen judges, or all that can be run, and those that rescore them."""
    stored = baseline.spec.judges
    found = {name: stored[name] for name in baseline.spec.model_judges}
    if request.judges is not None:
        found = {c.shown_as: _as_in_baseline(baseline, c, runtime) for c in request.judge_choices}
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
