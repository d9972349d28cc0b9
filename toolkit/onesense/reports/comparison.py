"""Did this checkpoint get worse? Paired differences between two runs of the same cases."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean

from onesense.core.errors import OnesenseError
from onesense.models.generators import CONTROL_NOTICE
from onesense.reports import comparison_words as words
from onesense.reports.comparison_shapes import GATED_METRICS, CaseChange, Compared, Comparison, Loss
from onesense.reports.losses import (
    MAX_LOST,
    check_max_lost,
    describe_loss,
    is_lost,
    loss_failures,
    loss_of,
)
from onesense.reports.matching import Match, differing_judges, matches
from onesense.reports.pairs import Pairs, paired_changes
from onesense.runs.spec import Spec
from onesense.runs.store import open_run


def compare(
    before: str | Path,
    after: str | Path,
    *,
    fail_above: float | None = None,
    models: tuple[str, str] | None = None,
    max_lost: float = MAX_LOST,
) -> Comparison:
    """`after` minus `before`, in percentage points, over the images that both runs have scored.

    `regressed` is true where the single-sense rate or faithfulness falls by more than
    `fail_above` points and the interval excludes zero. It is also true where `after` has lost
    more than `max_lost` percent of its images, or a whole model, strategy or case of `before`.
    """
    old, new = open_run(before), open_run(after)
    return compare_matches(old.spec, new.spec, matches(old, new, models), fail_above, max_lost)


def check_fail_above(fail_above: float) -> None:
    if not 0 <= fail_above < math.inf:
        raise OnesenseError("--fail-above must be 0 or more points.")


def compare_matches(
    old: Spec, new: Spec, found: Sequence[Match], fail_above: float | None, max_lost: float
) -> Comparison:
    check_fail_above(fail_above or 0)
    check_max_lost(max_lost)
    losses = [loss_of(match, new) for match in found]
    failures = loss_failures(losses, new, max_lost)
    paired = [match for match in found if match.pairs]
    if not (paired or (failures and _share_seeds(found))):
        raise OnesenseError("The two runs have no scored images with the same strategy and seed.")
    # Each gated figure is one more chance of a false alarm, so they share the 5%.
    checks = sum(metric in match.pairs for match in paired for metric in GATED_METRICS)
    confidence = 1 - 0.05 / max(checks, 1)
    results = [_compared(match, old, new, confidence, fail_above) for match in paired]
    failures += words.falls(results, fail_above)
    return {
        "fail_above": fail_above,
        "max_lost": max_lost,
        "regressed": bool(failures),
        "conclusive": bool(failures) or words.rules_out_fall(results, fail_above),
        "answer": words.answer(results, failures, fail_above),
        "failures": failures,
        "notices": list(dict.fromkeys(_notices(old, new, found, losses, max_lost))),
        "confidence": round(100 * confidence, 2),
        "results": results,
        "losses": losses,
    }


def _share_seeds(found: Sequence[Match]) -> bool:
    before = {(row.case.id, row.prompt.seed) for match in found for row in match.before}
    return any((row.case.id, row.prompt.seed) in before for match in found for row in match.after)


def _compared(
    match: Match, old: Spec, new: Spec, confidence: float, fail_above: float | None
) -> Compared:
    changes, by_case = paired_changes(match.pairs, confidence), case_changes(match.pairs)
    sides = match.before, match.after
    return {
        "baseline": match.baseline,
        "model": match.model,
        "control": old.models[match.baseline].is_control or new.models[match.model].is_control,
        "strategy": match.strategy,
        "judge": str(match.view.judge),
        "not_scored": [sum(match.view.shown(row) is None for row in side) for side in sides],
        **changes,
        "worse": [case for case in by_case if case["after"] < case["before"]],
        "better": [case for case in reversed(by_case) if case["after"] > case["before"]],
        "regressions": [
            metric
            for metric in GATED_METRICS
            if fail_above is not None
            and (change := changes[metric])
            and change["value"] < -fail_above
            and change["high"] < 0
        ],
    }


def case_changes(pairs: Pairs) -> list[CaseChange]:
    """The largest fall first."""
    changes: list[CaseChange] = [
        {
            "case": case,
            "metric": metric,
            "before": round(100 * fmean(pair.before for pair in values), 4),
            "after": round(100 * fmean(pair.after for pair in values), 4),
        }
        for metric in GATED_METRICS
        for case, values in pairs.get(metric, {}).items()
    ]
    return sorted(changes, key=lambda change: change["after"] - change["before"])


def _notices(
    old: Spec, new: Spec, found: Sequence[Match], losses: Sequence[Loss], max_lost: float
) -> Iterator[str]:
    for match, loss in zip(found, losses, strict=True):
        yield from model_notices(match, old, new)
        if 0 < loss["share"] <= max_lost and not loss["cases"]:
            yield f"{describe_loss(loss)}, within the {max_lost:g}% allowed."
        if lost := sum(is_lost(row, match.view.judge) for row in match.before):
            yield (
                f"A has no verdict on {lost:,} of its {len(match.before):,} {match.strategy}"
                " images, so those are not compared."
            )
        if not match.before:
            yield f"Only B has the strategy {match.strategy}, so it is not compared."
    if extra := {case.id for case in new.drawn_cases} - {case.id for case in old.drawn_cases}:
        yield f"Only B has {len(extra):,} of its cases, so those are not compared."
    for name, change in differing_judges(old, new):
        yield f"The judge {name} is left out, because it differs between the runs: {change}."
    if new.rounds and new.rounds.drawn < len(new.seeds):
        yield (
            f"B stopped early, at {new.rounds.drawn} of {len(new.seeds)} seeds for each case."
            " These intervals do not allow for that."
        )


def model_notices(match: Match, old: Spec, new: Spec) -> Iterator[str]:
    for spec, name in ((old, match.baseline), (new, match.model)):
        if name in spec.models and spec.models[name].is_control:
            yield CONTROL_NOTICE
        if name in spec.models and spec.models[name].ignores_seeds:
            yield (
                f"{name} ignores seeds, so pictures with one seed are not really paired: they share"
                " only their prompt. The intervals still hold."
            )
