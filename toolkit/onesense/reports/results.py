"""A run's results as plain data."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import cast

from onesense.core.errors import OnesenseError, unknown
from onesense.judges import measured_accuracy
from onesense.labels.aggregation import DISPUTED, NOT_AGGREGATED
from onesense.labels.audit import Audit, load_audit
from onesense.labels.verdicts import HUMAN
from onesense.labels.weighting import rated_views, sampling_audit
from onesense.reports.advice import Trial, advise
from onesense.reports.differences import differences, trusted
from onesense.reports.rates import Tally, diversity, joined_by_case, summarise, tallies, word_senses
from onesense.reports.redraws import redraws
from onesense.reports.rendering.answer import answer
from onesense.reports.rendering.presentation import by_lead_judge, case_name, model_name
from onesense.reports.shapes import Corrected, Flagged, JudgeFacts, Names, Redraws, Report, as_rate
from onesense.runs.spec import Spec
from onesense.runs.status import Problem, commonest, problems
from onesense.runs.store import Row, Run, open_run
from onesense.runs.views import JudgeView, group_rows
from onesense.stats.intervals import rate
from onesense.stats.metrics import rival_senses, word_of

REPORT_FORMAT = 1
TARGET_WIDTH = 5.0


def report(folder: str | Path, *, width: float = TARGET_WIDTH, judge: str | None = None) -> Report:
    """The answer in words, then rates by model, strategy and judge, by case and by type.

    Args:
        folder: The run.
        width: In an audited run, count the labels that an interval this many points wide needs.
        judge: The one behind the answer: by default the audited one, or the one that scored most
            images.
    """
    run = open_run(folder)
    return run_report(run, list(run.rows()), width, judge)


def run_report(run: Run, rows: Sequence[Row], width: float, judge: str | None = None) -> Report:
    if not 0 < width <= 100:
        raise OnesenseError(f"--width must be above 0 and at most 100 points, not {width:g}.")
    spec, audit = run.spec, load_audit(run.folder)
    if judge is not None and judge not in spec.judges:
        raise unknown("judge in this run", judge, spec.judges)
    views, cases = rated_views(run, rows), {row.case.id: row.case for row in rows}.values()
    words = {word_of(c, r) for c in cases for r in c.readings if r.kind == "lexical"}
    result: Report = {
        "format": REPORT_FORMAT,
        "answer": [],
        "advice": {},
        "judge": None,
        "benchmark": spec.benchmark,
        "benchmark_version": spec.benchmark_version,
        "cases": len(spec.cases),
        "flagged": _flagged(spec, rows),
        "results": [],
        "pooled": [],
        "differences": [
            difference
            for model, group in group_rows(rows, lambda row: row.model).items()
            for view in views
            for difference in differences(_names(spec, model, "", view.judge), group, view, audit)
        ],
        "corrected": _corrected(spec, rows, audit, width) if audit else [],
        "redraws": [],
        "by_type": [],
        "by_case": [],
        "senses": [],
        "diversity": [],
        "judges": {name: _judge_facts(spec, name, audit) for name in spec.judges},
        "nothing_to_measure": [
            case.id for case in cases if case.type == "prompt" and len(case.readings) == 1
        ],
        "cannot_duplicate": sorted(words - {word_of(c, r) for c in cases for r in rival_senses(c)}),
        "stopped_early": None,
        "ignores_seeds": [name for name, model in spec.models.items() if model.ignores_seeds],
        "warnings": _warnings(rows),
        "problems": [p for p in problems(rows) if p["cause"] not in (DISPUTED, NOT_AGGREGATED)],
    }
    if spec.seeds_drawn < len(spec.seeds):
        result["stopped_early"] = {"drawn": spec.seeds_drawn, "planned": len(spec.seeds)}
    _add_rates(result, spec, rows, views)
    if judge not in {view.judge for view in views}:  # An audit's labels enter as corrections.
        judge = None
    result["judge"] = judge or (audit.judge if audit else _busiest_judge(spec, result))
    result["advice"] = dict(_advice(result, len(cases)))
    # People do not stand by to check each draw.
    checkers = [view for view in views if view.judge not in (None, HUMAN)]
    if checker := max(checkers, key=lambda view: view.judge == result["judge"], default=None):
        result["redraws"] = list(_redraws(spec, rows, checker, sampling_audit(run, rows)))
    result["answer"] = answer(result)
    return result


def _add_rates(result: Report, spec: Spec, rows: Sequence[Row], views: Sequence[JudgeView]) -> None:
    real: dict[tuple[str, str | None], list[list[Tally]]] = defaultdict(list)
    for (model, strategy), group in group_rows(
        rows, lambda r: (r.model, r.prompt.strategy)
    ).items():
        for view in views:
            names, parts = _names(spec, model, strategy, view.judge), tallies(group, view)
            result["results"].append({**names, **summarise(parts)})
            result["by_type"] += [
                {**names, "type": name, **summarise([p for p in parts if p.case.type == name])}
                for name in dict.fromkeys(part.case.type for part in parts)
            ]
            result["by_case"] += [
                {**names, "case": p.case.id, "name": case_name(p.case), **summarise([p])}
                for p in parts
            ]
            senses = list(word_senses(names, parts))
            result["senses"] += senses
            result["diversity"] += diversity(names, senses)
            if not names["control"] and any(part.findings for part in parts):
                real[strategy, view.judge].append(parts)
    for (strategy, judge), models in real.items():
        if len(models) > 1:
            names = _pooled_names(len(models), strategy, judge)
            joined = joined_by_case([part for parts in models for part in parts])
            result["pooled"].append({**names, **summarise(joined)})
            drawn_by = Counter(
                w for parts in models for w in {s["word"] for s in word_senses(names, parts)}
            )
            result["senses"] += [s for s in word_senses(names, joined) if drawn_by[s["word"]] > 1]


def _advice(result: Report, cases: int) -> Iterator[tuple[str, str]]:
    judged = by_lead_judge(result, result["differences"])
    for model in dict.fromkeys(difference["model"] for difference in judged):
        found = trusted([difference for difference in judged if difference["model"] == model])
        trials = [Trial(difference["strategy"], difference) for difference in found]
        if said := advise(model_name(found[0]), trials, cases, corrected=found[0]["corrected"]):
            yield model, said


def _redraws(
    spec: Spec, rows: Sequence[Row], view: JudgeView, audit: Audit | None
) -> Iterator[Redraws]:
    for strategy, drawn in group_rows(rows, lambda row: row.prompt.strategy).items():
        models = group_rows(drawn, lambda row: row.model)
        found = [
            result
            for model, group in models.items()
            for result in redraws(_names(spec, model, strategy, view.judge), group, view, audit)
        ]
        if len(real := [result["model"] for result in found if not result["control"]]) > 1:
            pooled = [row for model in real for row in models[model]]
            yield from redraws(_pooled_names(len(real), strategy, view.judge), pooled, view, audit)
        yield from found


def _pooled_names(models: int, strategy: str, judge: str | None) -> Names:
    return {"model": f"all {models} models", "control": False, "strategy": strategy, "judge": judge}


def _names(spec: Spec, model: str, strategy: str, judge: str | None) -> Names:
    control = spec.models[model].is_control
    return {"model": model, "control": control, "strategy": strategy, "judge": judge}


def _corrected(spec: Spec, rows: Sequence[Row], audit: Audit, width: float) -> list[Corrected]:
    from onesense.labels.corrected import corrected_rates  # SciPy is slow to import.

    return cast(list[Corrected], corrected_rates(spec, rows, audit, width))


def _judge_facts(spec: Spec, name: str, audit: Audit | None) -> JudgeFacts:
    facts: JudgeFacts = {"measured": None, "correct_with": None}
    if measured := measured_accuracy(spec.judges[name]):
        facts["measured"] = {
            "found": as_rate(rate([measured.found], [measured.duplicates])),
            "false_alarms": as_rate(rate([measured.false_alarms], [measured.others])),
            "images": measured.duplicates + measured.others,
            "duplicates": measured.duplicates,
            "data": measured.data,
        }
    if name != HUMAN and not (audit and audit.judge != name):  # A run has one audit, of one judge.
        facts["correct_with"] = f"onesense audit RUN --judge {shlex.quote(name)}"
    return facts


def _warnings(rows: Sequence[Row]) -> list[Problem]:
    """What went less than well without costing an image, commonest first."""
    found = []
    for row in rows:
        found += [("rewrite", warning) for warning in row.prompt.warnings]
        found += [("judge", w) for verdict in row.verdicts.values() for w in verdict.warnings]
    return commonest(found)


def _busiest_judge(spec: Spec, result: Report) -> str | None:
    """People, where they have seen as many images as any model has."""
    scored: Counter[str | None] = Counter()
    for row in result["results"]:
        scored[row["judge"]] += row["images"] - row["unscored"] + row["disputed"]
    return max(spec.judges, key=lambda judge: (scored[judge], judge == HUMAN), default=None)


def _flagged(spec: Spec, rows: Sequence[Row]) -> Flagged:
    flagged, requested = [case for case in spec.cases if case.flags], {row.case.id for row in rows}
    return {
        "cases": len(flagged),
        "left_out": sum(case.id not in requested for case in flagged),
        "by_flag": dict(Counter(flag for case in flagged for flag in case.flags)),
    }
