"""A run's results as plain data."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import cast

from onesense.core.errors import OnesenseError, unknown
from onesense.judges import Accuracy, measured_accuracy
from onesense.labels.aggregation import DISPUTED, NOT_AGGREGATED
from onesense.labels.audit import Audit, load_audit
from onesense.labels.verdicts import HUMAN
from onesense.reports.answer import advice, answer
from onesense.reports.pairs import pair_up, paired_changes
from onesense.reports.rates import Tally, joined_by_case, summarise, tallies
from onesense.reports.senses import diversity, word_senses
from onesense.reports.shapes import (
    Corrected,
    Difference,
    Flagged,
    JudgeError,
    JudgeFacts,
    Names,
    Rate,
    Report,
    StoppedEarly,
)
from onesense.reports.spreadsheets import report_csv as report_csv
from onesense.runs.spec import Spec
from onesense.runs.status import Problem, problems
from onesense.runs.store import Row, Run, open_run
from onesense.runs.views import group_rows, judge_views
from onesense.stats.intervals import rate
from onesense.stats.metrics import rival_senses, word_of

REPORT_FORMAT = 1
TARGET_WIDTH = 5.0


def report(folder: str | Path, *, width: float = TARGET_WIDTH, judge: str | None = None) -> Report:
    """The answer in words, then rates by model, strategy and judge, by case and by type.

    The answer rests on `judge`: by default the audited one, or the one that scored most images.
    An audited run also has corrected rates, with the labels that an interval `width` needs.
    """
    run = open_run(folder)
    return run_report(run, list(run.rows()), width, judge)


def run_report(run: Run, rows: Sequence[Row], width: float, judge: str | None = None) -> Report:
    if not 0 < width <= 100:
        raise OnesenseError(f"--width must be above 0 and at most 100 points, not {width:g}.")
    spec, audit = run.spec, load_audit(run.folder)
    if judge is not None and judge not in spec.judges:
        raise unknown("judge in this run", judge, spec.judges)
    cases = {row.case.id: row.case for row in rows}.values()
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
        "differences": list(_differences(spec, rows)),
        "corrected": _corrected(spec, rows, audit, width) if audit else [],
        "by_type": [],
        "by_case": [],
        "senses": [],
        "diversity": [],
        "judges": {name: _judge_facts(spec, name, audit) for name in spec.judges},
        "nothing_to_measure": [
            case.id for case in cases if case.type == "prompt" and len(case.readings) == 1
        ],
        "cannot_duplicate": sorted(words - {word_of(c, r) for c in cases for r in rival_senses(c)}),
        "stopped_early": _stopped_early(spec),
        "ignores_seeds": [name for name, model in spec.models.items() if model.ignores_seeds],
        "warnings": _warnings(rows),
        "problems": [p for p in problems(rows) if p["cause"] not in (DISPUTED, NOT_AGGREGATED)],
    }
    _add_rates(result, spec, rows)
    result["judge"] = judge or (audit.judge if audit else _busiest_judge(spec, result))
    result["advice"] = advice(result)
    result["answer"] = answer(result)
    return result


def _add_rates(result: Report, spec: Spec, rows: Sequence[Row]) -> None:
    real: dict[tuple[str, str | None], list[list[Tally]]] = defaultdict(list)
    for (model, strategy), group in _by_model_and_strategy(rows).items():
        for view in judge_views(spec):
            names, parts = _names(spec, model, strategy, view.judge), tallies(group, view)
            result["results"].append({**names, **summarise(parts)})
            result["by_type"] += [
                {**names, "type": name, **summarise([p for p in parts if p.case.type == name])}
                for name in dict.fromkeys(part.case.type for part in parts)
            ]
            result["by_case"] += [{**names, "case": p.case.id, **summarise([p])} for p in parts]
            senses = list(word_senses(names, parts))
            result["senses"] += senses
            result["diversity"] += diversity(names, senses)
            if not names["control"] and any(part.findings for part in parts):
                real[strategy, view.judge].append(parts)
    for (strategy, judge), models in real.items():
        if len(models) > 1:
            label = f"all {len(models)} models"
            names = {"model": label, "control": False, "strategy": strategy, "judge": judge}
            joined = joined_by_case([part for parts in models for part in parts])
            result["pooled"].append({**names, **summarise(joined)})
            drawn_by = Counter(
                w for parts in models for w in {s["word"] for s in word_senses(names, parts)}
            )
            result["senses"] += [s for s in word_senses(names, joined) if drawn_by[s["word"]] > 1]


def _differences(spec: Spec, rows: Sequence[Row]) -> Iterator[Difference]:
    groups = _by_model_and_strategy(rows)
    for (model, strategy), group in groups.items():
        raw = groups.get((model, "raw")) if strategy != "raw" else None
        for view in judge_views(spec):
            if raw and (pairs := pair_up(raw, group, view, any_intent=True)):
                names = _names(spec, model, strategy, view.judge)
                yield cast(Difference, {**names, "baseline": "raw", **paired_changes(pairs)})


def _by_model_and_strategy(rows: Sequence[Row]) -> dict[tuple[str, str], list[Row]]:
    return group_rows(rows, lambda row: (row.model, row.prompt.strategy))


def _names(spec: Spec, model: str, strategy: str, judge: str | None) -> Names:
    control = spec.models[model].is_control
    return {"model": model, "control": control, "strategy": strategy, "judge": judge}


def _corrected(spec: Spec, rows: Sequence[Row], audit: Audit, width: float) -> list[Corrected]:
    from onesense.labels.corrected import corrected_rates  # SciPy is slow to import.

    return cast(list[Corrected], corrected_rates(spec, rows, audit, width))


def _judge_facts(spec: Spec, name: str, audit: Audit | None) -> JudgeFacts:
    measured = measured_accuracy(spec.judges[name])
    command: str | None = f"onesense audit RUN --judge {shlex.quote(name)}"
    if name == HUMAN or (audit and audit.judge != name):  # A run has one audit, of one judge.
        command = None
    return {"measured": measured and _judge_error(measured), "correct_with": command}


def _judge_error(measured: Accuracy) -> JudgeError:
    return {
        "found": cast(Rate, asdict(rate([measured.found], [measured.duplicates]))),
        "false_alarms": cast(Rate, asdict(rate([measured.false_alarms], [measured.others]))),
        "images": measured.duplicates + measured.others,
        "duplicates": measured.duplicates,
        "data": measured.data,
    }


def _warnings(rows: Sequence[Row]) -> list[Problem]:
    """What went less than well without costing an image, commonest first."""
    found: Counter[tuple[str, str]] = Counter()
    for row in rows:
        for warning in row.prompt.warnings:
            found["rewrite", warning] += 1
        for verdict in row.verdicts.values():
            for warning in verdict.warnings:
                found["judge", warning] += 1
    return [{"stage": s, "cause": cause, "count": n} for (s, cause), n in found.most_common()]


def _busiest_judge(spec: Spec, result: Report) -> str | None:
    """People, where they have seen as many images as any model has."""
    scored: Counter[str | None] = Counter()
    for row in result["results"]:
        scored[row["judge"]] += row["images"] - row["unscored"] + row["disputed"]
    return max(spec.judges, key=lambda judge: (scored[judge], judge == HUMAN), default=None)


def _stopped_early(spec: Spec) -> StoppedEarly | None:
    if spec.rounds and spec.rounds.drawn < len(spec.seeds):
        return {"drawn": spec.rounds.drawn, "planned": len(spec.seeds)}
    return None


def _flagged(spec: Spec, rows: Sequence[Row]) -> Flagged:
    flagged, requested = [case for case in spec.cases if case.flags], {row.case.id for row in rows}
    return {
        "cases": len(flagged),
        "left_out": sum(case.id not in requested for case in flagged),
        "by_flag": dict(Counter(flag for case in flagged for flag in case.flags)),
    }
