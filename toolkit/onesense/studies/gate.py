"""Is a new model worse than a baseline run? It draws only the images that the answer needs."""

import json
import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from onesense.core.errors import OnesenseError
from onesense.core.files import write_atomically
from onesense.core.runtime import Runtime
from onesense.core.user_code import Function
from onesense.models.model_options import Model
from onesense.reports.comparison import case_changes, check_fail_above, model_notices
from onesense.reports.comparison_page import PAGE, write_page
from onesense.reports.comparison_shapes import GATED_METRICS, CaseChange, GatedMetric
from onesense.reports.comparison_words import fell, figure_name
from onesense.reports.losses import MAX_LOST, check_max_lost, is_lost, loss_failures, loss_of
from onesense.reports.matching import Match
from onesense.runs.plan import count_slots
from onesense.runs.rounds import by_round, finished_rounds
from onesense.runs.spec import Spec
from onesense.runs.stages.supervision import KeepsFailingError
from onesense.runs.store import Row, Run, open_run
from onesense.runs.views import group_rows, judge_views
from onesense.studies.gate_decision import Outcome, SequentialGate
from onesense.studies.gate_plan import Judges, baseline_rows, plan_gate, spec_to_repeat
from onesense.studies.gate_result import GatedChange, GateResult, gate_answer, gate_summary

logger = logging.getLogger(__name__)


class _Figure(NamedTuple):
    strategy: str
    judge: str
    metric: GatedMetric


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
) -> GateResult | None:
    """Draw the baseline's prompts with `model` into the run `out`, until the answer is certain.

    It has "failed" where the single-sense rate or faithfulness of these cases falls by more than
    `fail_above` points, or more than `max_lost` percent of the images are lost, and has "passed"
    where neither is so. It is "undecided" when `budget` images or the baseline's seeds run out.
    Among several processes, one that finishes its share before there is an answer returns None.
    """
    check_fail_above(fail_above)
    check_max_lost(max_lost)
    old, runtime = open_run(baseline), runtime or Runtime()
    if old.folder.resolve() == Path(out).resolve():
        raise OnesenseError("--out must be another folder than the baseline.")
    rows = baseline_rows(old, baseline_model)
    spec = spec_to_repeat(old, rows, judges, max_lost)
    last, figures = _last_round(spec, budget), _figures(spec, rows)
    new = plan_gate(
        spec, rows, model if isinstance(model, Model) else Model(model), Path(out), runtime
    )
    trial = _Trial(old, new, spec, rows, SequentialGate(figures, fail_above, max_lost), figures)
    crash = None
    try:
        for drawn in finished_rounds(new, runtime, last):
            trial.add(drawn)
            if trial.test.outcome != "undecided":
                break
    except KeepsFailingError as error:
        if error.what != f"model {trial.model!r}":
            raise
        crash = str(error)
    if not crash and trial.test.outcome == "undecided" and trial.rounds < last:
        return None
    result = trial.result(fail_above, max_lost, crash)
    write_atomically(new.folder / "gate.json", json.dumps(result, indent=1).encode())
    write_page(new.folder / PAGE, old, new, trial.matches(), gate_summary(result))
    return result


def _last_round(spec: Spec, budget: int | None) -> int:
    rounds = spec.rounds.drawn if spec.rounds else len(spec.seeds)
    size = count_slots(spec) // rounds
    if budget is not None and budget < size:
        raise OnesenseError(f"--budget must be at least {size:,} images, one seed of each prompt.")
    return min(rounds, budget // size) if budget else rounds


def _matches(spec: Spec, model: str, before: Sequence[Row], after: Sequence[Row]) -> list[Match]:
    old, new = (group_rows(rows, lambda row: row.prompt.strategy) for rows in (before, after))
    return [
        Match(rows[0].model, model, strategy, view, rows, new.get(strategy, []))
        for strategy, rows in old.items()
        for view in judge_views(spec)
    ]


def _figures(spec: Spec, rows: Sequence[Row]) -> list[_Figure]:
    figures = [
        _Figure(match.strategy, str(match.view.judge), metric)
        for match in _matches(spec, "", rows, rows)
        for metric in GATED_METRICS
        if metric in match.pairs
    ]
    if not figures:
        raise OnesenseError(
            "The baseline has neither a single-sense rate nor faithfulness to gate on."
            " It needs a judge that scores each reading, such as similarity."
        )
    return figures


def _largest_falls(matches: Sequence[Match]) -> list[CaseChange]:
    """Each case once for a metric, under the strategy and judge where it fell most."""
    falls = [c for m in matches for c in case_changes(m.pairs) if c["after"] < c["before"]]
    largest: dict[tuple[str, str], CaseChange] = {}
    for fall in sorted(falls, key=lambda change: change["after"] - change["before"]):
        largest.setdefault((fall["case"], fall["metric"]), fall)
    return list(largest.values())


class _Trial:
    """The rounds that have been read so far, and what the test makes of them."""

    def __init__(
        self,
        old: Run,
        new: Run,
        spec: Spec,
        rows: Sequence[Row],
        test: SequentialGate[_Figure],
        figures: Sequence[_Figure],
    ) -> None:
        assert new.spec.rounds
        self._old, self._new, self._spec, self._figures = old, new, spec, figures
        every = replace(new.spec.rounds, drawn=len(spec.seeds))
        self._before = by_round(replace(new.spec, rounds=every), rows)
        self._after: list[Row] = []
        self._baseline = rows[0].model
        self.test, self.rounds = test, 0
        (self.model,) = new.spec.models

    def add(self, rows: Sequence[Row]) -> None:
        found = {
            (match.strategy, match.view.judge): match
            for match in self._paired(self._before[self.rounds], rows)
        }
        changes, lost = {}, {}
        for figure in (figure for figure in self._figures if figure[:2] in found):
            match = found[figure.strategy, figure.judge]
            changes[figure] = {
                case: [pair.after - pair.before for pair in pairs]
                for case, pairs in match.pairs.get(figure.metric, {}).items()
            }
            lost[figure] = {
                case: [is_lost(row, figure.judge) for row in group]
                for case, group in group_rows(match.after, lambda row: row.case.id).items()
            }
        self.test.add(changes, lost)
        self._after += rows
        self.rounds += 1
        low, high = min(map(self.test.interval, self._figures))
        logger.info(
            "After %d images, the change is %+.1f to %+.1f points.", len(self._after), low, high
        )

    def matches(self) -> list[Match]:
        return self._paired(
            [row for rows in self._before[: self.rounds] for row in rows], self._after
        )

    def _paired(self, before: Sequence[Row], after: Sequence[Row]) -> list[Match]:
        """An image counts only where the baseline has a verdict to hold it against."""
        found = []
        for match in _matches(self._spec, self.model, before, after):
            scored = {r.prompt.key for r in match.before if not is_lost(r, match.view.judge)}
            found.append(replace(match, after=[r for r in match.after if r.prompt.key in scored]))
        return found

    def result(self, fail_above: float, max_lost: float, crash: str | None) -> GateResult:
        matches = self.matches()
        changes = {
            figure: self._change(figure, match)
            for match in matches
            for figure in self._figures
            if figure[:2] == (match.strategy, match.view.judge) and figure.metric in match.pairs
        }
        losses, listed = [loss_of(match, self._new.spec) for match in matches], [*changes.values()]
        failures = [crash] if crash else []
        failures += [
            fell(figure_name(changes[figure], figure.metric, listed), changes[figure], fail_above)
            for figure in self.test.fallen
        ]
        failures += loss_failures(losses, self._new.spec, max_lost)
        outcome: Outcome = "failed" if failures else self.test.outcome
        images = len(self._new.images.read()) if crash else len(self._after)
        whole = count_slots(self._spec)
        notices = (n for m in matches for n in model_notices(m, self._old.spec, self._new.spec))
        return {
            "outcome": outcome,
            "answer": gate_answer(
                outcome, listed, failures, fail_above, f"{images:,} of {whole:,} images"
            ),
            "failures": failures,
            "notices": list(dict.fromkeys(notices)),
            "baseline": self._baseline,
            "model": self.model,
            "fail_above": fail_above,
            "max_lost": max_lost,
            "rounds": self.rounds,
            "images": images,
            "baseline_images": whole,
            "changes": listed,
            "worse": _largest_falls(matches),
            "losses": losses,
        }

    def _change(self, figure: _Figure, match: Match) -> GatedChange:
        pairs = [pair for case in match.pairs[figure.metric].values() for pair in case]
        before, after = (100 * fmean(p.before for p in pairs), 100 * fmean(p.after for p in pairs))
        low, high = self.test.interval(figure)
        return {
            "model": self.model,
            "strategy": figure.strategy,
            "judge": figure.judge,
            "metric": figure.metric,
            "value": round(after - before, 4),
            "low": round(low, 4),
            "high": round(high, 4),
            "before": round(before, 4),
            "after": round(after, 4),
            "pairs": len(pairs),
        }
