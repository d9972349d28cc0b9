"""Did this checkpoint get worse? Paired differences between two runs of the same cases."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import NamedTuple, cast

from onesense.core.errors import OnesenseError
from onesense.models.generators import CONTROL_NOTICE
from onesense.reports.comparing import comparison_words as words
from onesense.reports.comparing.comparison_shapes import (
    COMPARISON_FORMAT,
    GATED_METRICS,
    CaseChange,
    ComparedPart,
    Comparison,
    GatedChange,
    GatedMetric,
    Loss,
    Outcome,
)
from onesense.reports.comparing.gate_decision import SequentialGate
from onesense.reports.comparing.losses import MAX_LOST, describe_loss, failure_by, is_lost, loss_of
from onesense.reports.comparing.matching import Match, differing_judges, matches
from onesense.reports.comparing.sense_changes import sense_changes
from onesense.reports.differences import paired_changes
from onesense.reports.shapes import PairedChange
from onesense.runs.store import Row, Run, open_run
from onesense.runs.views import group_rows
from onesense.stats.metrics import METRICS

_LEAST_TIMES_THE_DATA, _MOST_TIMES_THE_DATA = 1.25, 1000


class Stopped(NamedTuple):
    """Where a gate stopped, and the test whose intervals allow for that."""

    test: SequentialGate
    crash: str | None
    rounds: int
    images: int
    baseline: Sequence[Row]


class Sides(NamedTuple):
    """Runs A and B, their parts that are held against each other, and what B is allowed."""

    old: Run
    new: Run
    found: Sequence[Match]
    fail_above: float | None
    max_lost: float
    stopped: Stopped | None = None


def compare(
    before: str | Path,
    after: str | Path,
    *,
    fail_above: float | None = None,
    models: tuple[str, str] | None = None,
    max_lost: float = MAX_LOST,
) -> Comparison:
    """B minus A, in percentage points, over the images that both runs have scored.

    Args:
        before: Run A, the baseline.
        after: Run B.
        fail_above: B has "failed" where the single-sense rate or faithfulness falls, or HDR rises,
            by more than these points and the interval excludes zero. It has "passed" where the
            intervals rule that out, and is otherwise "undecided".
        models: A's label and B's, to compare just those.
        max_lost: B also fails where it has lost more than this percentage of its images, or a whole
            model, strategy or case of A.
    """
    old, new = open_run(before), open_run(after)
    return compare_sides(Sides(old, new, matches(old, new, models), fail_above, max_lost))


def check_limits(fail_above: float | None, max_lost: float) -> None:
    if not 0 <= (fail_above or 0) < 100:
        raise OnesenseError("--fail-above must be 0 or more points, and below 100.")
    if not 0 <= max_lost < 100:
        raise OnesenseError("--max-lost must be a percentage from 0 to below 100.")


def compare_sides(sides: Sides) -> Comparison:
    _, new, found, fail_above, max_lost, stopped = sides
    check_limits(fail_above, max_lost)
    losses = [loss_of(match, new.spec) for match in found]
    reasons = (failure_by(loss, new.spec, max_lost) for loss in losses)
    failures = [stopped.crash] if stopped and stopped.crash else []
    failures += dict.fromkeys(filter(None, reasons))
    paired = [match for match in found if match.pairs]
    if not (paired or stopped or (failures and _share_seeds(found))):
        raise OnesenseError("The two runs have no scored images with the same strategy and seed.")
    confidence = shared_confidence(sum(m in match.pairs for match in paired for m in GATED_METRICS))
    results = [_compared(sides, match, confidence) for match in paired]
    changes = [
        cast(GatedChange, {n: part[n] for n in ("model", "strategy", "judge")} | {"metric": m} | c)
        for part in results
        for m in GATED_METRICS
        if (c := part[m])
    ]
    outcomes = [decide(change, change["metric"], fail_above, stopped) for change in changes]
    decided = list(zip(changes, outcomes, strict=True))
    failures += [words.fell(c, changes, fail_above) for c, found in decided if found == "failed"]
    has_passed = set(outcomes) == {"passed"} and (not stopped or stopped.test.outcome == "passed")
    outcome: Outcome | None = "failed" if failures else "passed" if has_passed else "undecided"
    if fail_above is None and not failures:
        outcome = None
    before = {(match.model, row.prompt.key) for match in found for row in match.before}
    after = {(match.model, row.prompt.key) for match in found for row in match.after}
    images = stopped.images if stopped else len(after)
    times = None
    if outcome == "undecided":
        undecided = [change for change, found in decided if found == "undecided"]
        times = _times_the_data(undecided, fail_above or 0, stopped)
    if stopped:  # The baseline's later seeds show its usual senses just as well.
        whole = group_rows(stopped.baseline, lambda row: row.prompt.strategy)
        paired = [replace(match, before=whole[match.strategy]) for match in paired]
    # Each case is listed once, where it fell most.
    worse = sorted((case for part in results for case in part["worse"]), key=gain)
    result: Comparison = {
        "format": COMPARISON_FORMAT,
        "outcome": outcome,
        "regressed": outcome == "failed",
        "conclusive": outcome != "undecided" and bool(failures or changes),
        "answer": "",
        "failures": failures,
        "notices": list(dict.fromkeys(_notices(sides, losses))),
        "baseline": ", ".join(dict.fromkeys(match.baseline for match in found)),
        "model": ", ".join(dict.fromkeys(match.model for match in found)),
        "fail_above": fail_above,
        "max_lost": max_lost,
        "confidence": 95 if stopped else round(100 * confidence, 2),
        "rounds": stopped.rounds if stopped else None,
        "images": images,
        "baseline_images": len(stopped.baseline if stopped else before),
        "images_needed": math.ceil(images * times) if times else None,
        "changes": changes,
        "worse": [falls[0] for falls in group_rows(worse, lambda case: case["case"]).values()],
        "sense_changes": sense_changes(paired),
        "results": results,
        "losses": losses,
    }
    return result | {"answer": words.answer(result)}


def shared_confidence(figures: int) -> float:
    """Each gated figure is one more chance of a false alarm, so their worse ends share the 5%."""
    return 1 - 2 * 0.05 / max(figures, 2)


def decide(
    change: PairedChange,
    metric: GatedMetric,
    fail_above: float | None,
    stopped: Stopped | None = None,
) -> Outcome:
    """A gate can draw on, so it fails only once the whole interval is past the limit."""
    if fail_above is None:
        return "undecided"
    least, harm, most = words.harm(change, metric)
    if harm > fail_above and least > (fail_above if stopped else 0):
        return "failed"
    return "passed" if most <= fail_above else "undecided"


def _times_the_data(
    undecided: Sequence[GatedChange], fail_above: float, stopped: Stopped | None
) -> float | None:
    """If the changes stay as they are. One figure can fail it, and all must pass."""
    to_pass, to_fail = list[float](), list[float]()
    for change in undecided:
        least, harm, most = words.harm(change, change["metric"])
        is_over, gap = harm > fail_above, abs(harm - fail_above)
        if not gap:
            times = math.inf
        elif stopped:
            figure = change["strategy"], change["judge"], change["metric"]
            times = max(stopped.test.times_needed(figure, gap), _LEAST_TIMES_THE_DATA)
        else:  # Intervals narrow with the root of the data.
            times = ((harm - least) / harm if is_over else (most - harm) / gap) ** 2
        (to_fail if is_over else to_pass).append(times)
    times = min(to_fail) if to_fail else max(to_pass, default=math.inf)
    return times if times <= _MOST_TIMES_THE_DATA else None


def _share_seeds(found: Sequence[Match]) -> bool:
    before = {(row.case.id, row.prompt.seed) for match in found for row in match.before}
    return any((row.case.id, row.prompt.seed) in before for match in found for row in match.after)


def _compared(sides: Sides, match: Match, confidence: float) -> ComparedPart:
    old, new, _, fail_above, _, stopped = sides
    changes, by_case = paired_changes(match.pairs, confidence), case_changes(match)
    judge, models = str(match.view.judge), (old.spec.models, new.spec.models)
    if stopped:  # No other metric has an interval that allows for stopping.
        changes |= dict.fromkeys(METRICS.keys() - GATED_METRICS.keys())  # type: ignore[typeddict-item]
        for metric in GATED_METRICS:
            if change := changes[metric]:
                low, high = stopped.test.interval((match.strategy, judge, metric))
                change.update({"low": round(low, 4), "high": round(high, 4)})
    return {
        "baseline": match.baseline,
        "model": match.model,
        "control": models[0][match.baseline].is_control or models[1][match.model].is_control,
        "strategy": match.strategy,
        "judge": judge,
        "not_scored": [
            sum(match.view.shown(row) is None for row in rows)
            for rows in (match.before, match.after)
        ],
        **changes,
        "worse": [case for case in by_case if gain(case) < 0],
        "better": [case for case in reversed(by_case) if gain(case) > 0],
        "regressions": [
            metric
            for metric in GATED_METRICS
            if (change := changes[metric])
            and decide(change, metric, fail_above, stopped) == "failed"
        ],
    }


def gain(change: CaseChange) -> float:
    return round(GATED_METRICS[change["metric"]] * (change["after"] - change["before"]), 2)


def case_changes(match: Match) -> list[CaseChange]:
    """The largest fall first."""
    changes: list[CaseChange] = [
        {
            "case": case,
            "strategy": match.strategy,
            "metric": metric,
            "before": round(100 * fmean(pair.before for pair in values), 4),
            "after": round(100 * fmean(pair.after for pair in values), 4),
        }
        for metric in GATED_METRICS
        for case, values in match.pairs.get(metric, {}).items()
    ]
    return sorted(changes, key=gain)


def _notices(sides: Sides, losses: Sequence[Loss]) -> Iterator[str]:
    old, new, found, _, max_lost, stopped = sides
    for match, loss in zip(found, losses, strict=True):
        for models, name in ((old.spec.models, match.baseline), (new.spec.models, match.model)):
            if name in models and models[name].is_control:
                yield CONTROL_NOTICE
            if name in models and models[name].ignores_seeds:
                yield (
                    f"{name} ignores seeds, so pictures with one seed are not really paired: they"
                    " share only their prompt. The intervals still hold."
                )
        if 0 < loss["share"] <= max_lost and not loss["cases"]:
            yield f"{describe_loss(loss)}, within the {max_lost:g}% allowed."
        if lost := sum(is_lost(row, match.view.judge) for row in match.before):
            yield (
                f"A has no verdict on {lost:,} of its {len(match.before):,} {match.strategy}"
                " images, so those are not compared."
            )
        if not match.before:
            yield f"Only B has the strategy {match.strategy}, so it is not compared."
    if stopped:
        return
    a, b = old.spec, new.spec
    if extra := {case.id for case in b.drawn_cases} - {case.id for case in a.drawn_cases}:
        yield f"Only B has {len(extra):,} of its cases, so those are not compared."
    for name, change in differing_judges(old, new):
        yield f"The judge {name} is left out, because it differs between the runs: {change}."
    if b.seeds_drawn < len(b.seeds):
        yield (
            f"B stopped early, at {b.seeds_drawn} of {len(b.seeds)} seeds for each case."
            " These intervals do not allow for that."
        )
