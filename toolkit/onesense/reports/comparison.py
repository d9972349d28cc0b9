"""Did this checkpoint get worse? Paired differences between two runs of the same cases."""

import math
from pathlib import Path
from statistics import fmean
from typing import Any

from onesense.core.errors import OnesenseError, unknown
from onesense.reports.pairs import Pairs, pair_up, paired_changes
from onesense.runs.spec import Spec, differences
from onesense.runs.store import open_run
from onesense.runs.views import group_rows, judge_views

GATED_METRICS = ("single_sense", "faithfulness")


def compare(
    before: str | Path,
    after: str | Path,
    *,
    fail_above: float | None = None,
    models: tuple[str, str] | None = None,
) -> dict[str, Any]:
    """`after` minus `before`, in percentage points, over the images that both runs have scored.

    `regressed` is true where the single-sense rate or faithfulness falls by more than
    `fail_above` points and the interval excludes zero.
    """
    if fail_above is not None and not 0 <= fail_above < math.inf:
        raise OnesenseError("--fail-above must be 0 or more points.")
    old, new = open_run(before), open_run(after)
    _check_same_cases(old.spec, new.spec)
    judges = _shared_judges(old.spec, new.spec)
    old_rows, new_rows = (
        group_rows(run.rows(), lambda row: (row.model, row.prompt.strategy)) for run in (old, new)
    )
    results = []
    for first, second in _model_pairs(old.spec, new.spec, models):
        for strategy in [strategy for model, strategy in new_rows if model == second]:
            sides = old_rows.get((first, strategy), []), new_rows[second, strategy]
            for view in (view for view in judge_views(new.spec) if view.judge in judges):
                if not (pairs := pair_up(*sides, view, any_intent=False)):
                    continue
                changes = paired_changes(pairs)
                sources = old.spec.models[first], new.spec.models[second]
                results.append(
                    {
                        "baseline": first,
                        "model": second,
                        "control": any(source.is_control for source in sources),
                        "strategy": strategy,
                        "judge": view.judge,
                        "not_scored": [
                            sum(view.shown(row) is None for row in side) for side in sides
                        ],
                        **changes,
                        "worse": _worse_cases(pairs),
                        "regressions": _regressions(changes, fail_above),
                    }
                )
    if not results:
        raise OnesenseError("The two runs have no scored images with the same strategy and seed.")
    regressed = any(result["regressions"] for result in results)
    return {"fail_above": fail_above, "regressed": regressed, "results": results}


def _check_same_cases(old: Spec, new: Spec) -> None:
    first, second = ({case.id: case.readings for case in spec.cases} for spec in (old, new))
    if unshared := sorted(first.keys() ^ second.keys()):
        raise OnesenseError(
            f"The runs have different cases: {len(unshared)} are in one only, such as"
            f" {', '.join(map(repr, unshared[:5]))}."
        )
    if changed := [case for case in first if first[case] != second[case]]:
        raise OnesenseError(f"The runs give {changed[0]!r} different readings or senses.")


def _shared_judges(old: Spec, new: Spec) -> list[str]:
    shared = [name for name in new.judges if name in old.judges]
    if not shared:
        raise OnesenseError("The runs share no judge. Run `onesense judge` on both with one judge.")
    for name in shared:
        if changes := list(differences(old.judges[name], new.judges[name])):
            raise OnesenseError(f"The judge {name!r} differs between the runs: {changes[0]}.")
    return shared


def _model_pairs(old: Spec, new: Spec, chosen: tuple[str, str] | None) -> list[tuple[str, str]]:
    if chosen:
        for name, spec in zip(chosen, (old, new), strict=True):
            if name not in spec.models:
                raise unknown("model", name, spec.models)
        return [chosen]
    if len(old.models) == len(new.models) == 1:
        return [(*old.models, *new.models)]  # type: ignore[list-item]
    if shared := [(name, name) for name in new.models if name in old.models]:
        return shared
    raise OnesenseError("The runs share no model label. Pair two with --models OLD NEW.")


def _worse_cases(pairs: Pairs) -> list[dict[str, Any]]:
    worse: list[dict[str, Any]] = []
    for metric in GATED_METRICS:
        for case, values in pairs.get(metric, {}).items():
            _, before, after = (round(100 * fmean(side), 4) for side in zip(*values, strict=True))
            if after < before:
                worse.append({"case": case, "metric": metric, "before": before, "after": after})
    return sorted(worse, key=lambda entry: entry["after"] - entry["before"])


def _regressions(changes: dict[str, Any], fail_above: float | None) -> list[str]:
    return [
        metric
        for metric in GATED_METRICS
        if fail_above is not None
        and (change := changes[metric])
        and change["value"] < -fail_above
        and change["high"] < 0
    ]
