"""Is a new model worse than a baseline run? It draws only the images that the answer needs."""

import json
import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from onesense.core.errors import OnesenseError
from onesense.core.files import write_atomically
from onesense.core.runtime import Runtime
from onesense.core.user_code import Function
from onesense.models.model_options import Model
from onesense.reports.comparing.comparison import Stopped, check_limits, compare_matches
from onesense.reports.comparing.comparison_page import PAGE, write_page
from onesense.reports.comparing.comparison_shapes import GATED_METRICS, Comparison
from onesense.reports.comparing.gate_decision import Figure, SequentialGate
from onesense.reports.comparing.losses import MAX_LOST, is_lost
from onesense.reports.comparing.matching import Match
from onesense.runs.identity import Part, dropped_by, refuse_other_drops
from onesense.runs.plan import count_slots
from onesense.runs.rechecking import doubt_about
from onesense.runs.rounds import by_round, finished_rounds
from onesense.runs.spec import Spec
from onesense.runs.stages.supervision import KeepsFailingError
from onesense.runs.store import GATE_FILE, Row, Run, open_run
from onesense.runs.views import group_rows, judge_views
from onesense.studies.gate_plan import Judges, baseline_rows, plan_gate, spec_to_repeat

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
    judges: Judges | None = None,
    runtime: Runtime | None = None,
) -> Comparison:
    """Draw the baseline's prompts with `model` into the run `out`, until the answer is certain.

    It has "failed" where the single-sense rate or faithfulness of these cases falls, or their HDR
    rises, by more than `fail_above` points, or more than `max_lost` percent of the images are
    lost. It has "passed" where none of that is so, and is "undecided" when `budget` images or the
    baseline's seeds run out.
    """
    forget_verdict(baseline, out)
    check_limits(fail_above, max_lost)
    old, runtime = open_run(baseline), runtime or Runtime()
    model = model if isinstance(model, Model) else Model(model)
    rows, part = baseline_rows(old, baseline_model), Part("model", model.shown_as)
    spec = spec_to_repeat(old, rows, judges, max_lost, runtime)
    last = _last_round(spec, budget)
    test = SequentialGate(_figures(spec, rows), fail_above, max_lost)
    new = plan_gate(old, spec, rows, model, judges, Path(out), runtime)
    stored = sum(1 for _ in new.images)
    found, rounds, crash = _draw(new, spec, rows, test, last, runtime)
    images = len(new.images.read()) if crash else rounds * count_slots(spec) // _rounds(spec)
    stopped = Stopped(test, crash, rounds, images, rows)
    result = compare_matches(old, new, found, fail_above, max_lost, stopped)
    if result["conclusive"] and stored == sum(1 for _ in new.images):
        _refuse_if_only_stored(new, part, runtime)
    result["model"], result["baseline"] = model.shown_as, rows[0].model
    write_page(new.folder / PAGE, old, new, found, result)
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
            logger.info(
                "After %d images, B is worse by at most %.1f points.", len(after), test.most
            )
            if test.outcome != "undecided":
                break
    except KeepsFailingError as error:
        if error.what != f"model {model!r}":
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


def _rounds(spec: Spec) -> int:
    return spec.rounds.drawn if spec.rounds else len(spec.seeds)


def _last_round(spec: Spec, budget: int | None) -> int:
    size = count_slots(spec) // _rounds(spec)
    if budget is not None and budget < size:
        raise OnesenseError(f"--budget must be at least {size:,} images, one seed of each prompt.")
    return min(_rounds(spec), budget // size) if budget else _rounds(spec)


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
