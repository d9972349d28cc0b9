"""A run's corrected rates, from its audit, its judge's verdicts and people's."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from math import nan
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from onesense.core.errors import OnesenseError
from onesense.labels.aggregation import DISPUTED, NOT_AGGREGATED
from onesense.labels.audit import Audit
from onesense.labels.tasks import Item, item_of
from onesense.labels.verdicts import HUMAN
from onesense.runs.spec import Spec
from onesense.runs.store import Row
from onesense.runs.views import JudgeView, group_rows, judge_views
from onesense.stats.correction import Correction, Images, correct
from onesense.stats.intervals import Estimate
from onesense.stats.metrics import METRICS, outcomes


class CorrectedMetric(NamedTuple):
    estimate: Estimate
    uncorrected: float | None
    labels: int
    correction: Correction


def corrected_rates(
    spec: Spec, rows: Sequence[Row], audit: Audit, width: float
) -> list[dict[str, Any]]:
    """One entry for each model and strategy. A metric is null until its sample has a label."""
    judge = next((view for view in judge_views(spec) if view.judge == audit.judge), None)
    if judge is None:
        raise OnesenseError(f"The audit was drawn with {audit.judge!r}, which this run lacks.")
    strata, sample = _design(audit)
    groups = group_rows((r for r in rows if r.path), lambda r: (r.model, r.prompt.strategy))
    results = []
    for (model, strategy), group in groups.items():
        by_item = {k: v for k, v in group_rows(group, item_of).items() if k and k in strata}
        drawn = [by_item[item][0].verdicts.get(HUMAN) for item in by_item if item in sample]
        results.append(
            {
                "model": model,
                "control": spec.models[model].is_control,
                "strategy": strategy,
                "judge": audit.judge,
                "images": len(by_item),
                "outside": len(set(map(item_of, group))) - len(by_item),
                "drawn": len(drawn),
                "labelled": sum(bool(verdict and not verdict.error) for verdict in drawn),
                "not_aggregated": sum(bool(v and v.error == NOT_AGGREGATED) for v in drawn),
                "waiting": sum(not verdict or verdict.error == DISPUTED for verdict in drawn),
                "width": width,
                **dict.fromkeys(METRICS),
                **{m: _figures(c, width) for m, c in correct_rows(group, audit, judge).items()},
            }
        )
    return results


def correct_rows(
    rows: Sequence[Row],
    audit: Audit | None,
    judge: JudgeView,
    weights: Mapping[Item, float] | None = None,
) -> dict[str, CorrectedMetric]:
    """The metrics that have a label. Without an audit, the labelled images are taken as random.

    `weights` says how much each image counts, where they do not count alike.
    """
    by_item = {item: group for item, group in group_rows(rows, item_of).items() if item}
    strata, sample = _design(audit) if audit else (dict.fromkeys(by_item, 0), set(by_item))
    least = min(filter(None, (weights or {}).values()), default=1)
    people, cases = JudgeView(HUMAN, 0.5), dict[str, int]()
    entries: dict[str, list[tuple[float, ...]]] = defaultdict(list)
    for item, rows in by_item.items():
        if item not in strata or (weights and not weights[item]):
            continue
        case = cases.setdefault(item[1], len(cases))
        judged = _hits(rows, judge.shown(rows[0]))
        # A label that the audit did not ask for has no known probability, so it has no weight.
        labelled = _hits(rows, people.shown(rows[0]) if item in sample else None)
        is_split = item in sample and HUMAN in rows[0].verdicts and not labelled
        for metric, chances in _hits(rows, set()).items():
            shares = (fmean(found.get(metric, [nan])) for found in (judged, labelled))
            count = weights[item] / least if weights else len(chances)
            entries[metric].append((case, strata[item], count, *shares, is_split))
    tables = {metric: np.array(table).T for metric, table in entries.items()}
    return {m: _rate(table) for m, table in tables.items() if not np.isnan(table[4]).all()}


def _design(audit: Audit) -> tuple[dict[Item, int], set[Item]]:
    """Each image's stratum, and the sample."""
    strata = {item: index for index, stratum in enumerate(audit.strata) for item in stratum.items}
    return strata, {item for stratum in audit.strata for item in stratum.sample}


def _rate(table: "np.ndarray[Any, Any]") -> CorrectedMetric:
    case, stratum, chances, judged, labelled, is_split = table
    images = Images(case.astype(int), stratum.astype(int), chances, np.nan_to_num(judged), labelled)
    correction = correct(images)
    estimate = correction.estimate()
    if is_split.any():  # Such images are not like the others, so each may go either way.
        lowest, highest = (
            correct(replace(images, labelled=np.where(is_split, end, labelled))).estimate()
            for end in (0, 1)
        )
        ends = [
            end
            for one in (estimate, lowest, highest)
            for end in (one.low, one.high)
            if end is not None
        ]
        estimate = replace(estimate, low=min(ends), high=max(ends))
    scored = ~np.isnan(judged)
    alone = np.average(judged[scored], weights=chances[scored]) if scored.any() else None
    uncorrected = None if alone is None else round(100 * float(alone), 4)
    return CorrectedMetric(estimate, uncorrected, int(correction.labels.sum()), correction)


def _figures(metric: CorrectedMetric, width: float) -> dict[str, Any]:
    return asdict(metric.estimate) | {
        "uncorrected": metric.uncorrected,
        "narrowest": round(metric.correction.narrowest(), 4),
        "more_labels": metric.correction.labels_needed(width),
    }


def _hits(rows: Sequence[Row], shown: set[str] | None) -> dict[str, list[bool]]:
    hits = defaultdict(list)
    if shown is not None:
        for row in rows:
            for metric, _, hit in outcomes(row.case, shown, row.meant):
                hits[metric].append(hit)
    return hits
