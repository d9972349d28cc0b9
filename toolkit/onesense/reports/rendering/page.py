"""A run's report as files: JSON, CSV and one self-contained HTML page."""

import json
import shlex
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from onesense.core.files import write_atomically
from onesense.models.weights import Weights
from onesense.reports.rendering import gallery, presentation
from onesense.reports.rendering.notices import judge_errors, notices
from onesense.reports.rendering.plots import rates_plot
from onesense.reports.rendering.spreadsheets import report_csv, senses_csv
from onesense.reports.rendering.templating import render_template
from onesense.reports.rendering.tiles import Tile, tiles
from onesense.reports.results import TARGET_WIDTH, run_report
from onesense.reports.shapes import Report
from onesense.runs.store import Row, Run, open_run
from onesense.runs.views import judge_view

_WORST_ROWS = 12
_OPEN_WORD_ROWS = 12
_FOLDED_ROWS = 2000
_BARS = 60
_FILTERS: dict[str, Callable[[gallery.Entry], list[str]]] = {
    "word": lambda entry: gallery.subjects(entry.row.case),
    "strategy": lambda entry: [entry.row.prompt.strategy],
    "verdict": lambda entry: [entry.verdict],
    "model": lambda entry: [entry.row.model],
}


class _Gallery(NamedTuple):
    """A tile's classes, such as "word-3", name the filters' choices by their position."""

    tiles: list[tuple[Tile, str]]
    filters: dict[str, list[str]]
    worst: int
    verdicts: Counter[str]


def write_report(
    folder: str | Path,
    out: str | Path | None = None,
    *,
    width: float = TARGET_WIDTH,
    judge: str | None = None,
) -> Report:
    """Write report.html, report.json, report.csv and senses.csv into `out`, by default the run.

    The answer and the pictures rest on `judge`, as in `report`.
    """
    run = open_run(folder)
    rows = list(run.rows())
    result = run_report(run, rows, width, judge)
    target = Path(out or folder)
    write_atomically(target / "report.json", json.dumps(result, indent=1).encode())
    write_atomically(target / "report.csv", report_csv(result).encode("utf-8-sig"))
    write_atomically(target / "senses.csv", senses_csv(result).encode("utf-8-sig"))
    write_atomically(target / "report.html", _page(run, rows, result, judge).encode())
    return result


def _page(run: Run, rows: Sequence[Row], result: Report, judge: str | None) -> str:
    name, judge = run.folder.resolve().name, judge or result["judge"]
    cases = presentation.by_lead_judge(result, result["by_case"])
    by_type = result["by_type"] if len({case.type for case in run.spec.cases}) > 1 else []
    by_type = sorted(by_type, key=lambda row: row["type"])
    words = presentation.least_diverse_first(presentation.by_lead_judge(result, result["senses"]))
    return render_template(
        "reports/templates/report.html",
        name=name,
        report=result,
        notices=notices(result),
        results=presentation.results_table(result),
        judge_errors=judge_errors(result, shlex.quote(name)),
        plot=rates_plot(result["results"]) if 1 < len(result["results"]) <= _BARS else [],
        corrected=presentation.corrected_table(result["corrected"]),
        differences=presentation.changes_table(result["differences"]),
        redraws=presentation.redraws_table(result["redraws"]),
        pictures_by=judge,
        browse=f"onesense demo --browse {shlex.quote(name)}",
        gallery=_gallery(run, rows, judge),
        duplicated=presentation.worst_cases_table(cases, "Duplicated", _WORST_ROWS),
        missed=presentation.worst_cases_table(cases, "Missed", _WORST_ROWS),
        diversity=presentation.diversity_table(
            presentation.by_lead_judge(result, result["diversity"])
        ),
        senses=presentation.senses_table(words[:_OPEN_WORD_ROWS]),
        more_senses=presentation.senses_table(words[_OPEN_WORD_ROWS:_FOLDED_ROWS]),
        senses_left_out=len(words) > _FOLDED_ROWS,
        by_type=presentation.rates_table(by_type, "type"),
        type_plot=rates_plot(by_type) if len(by_type) <= _BARS else [],
        by_case=presentation.rates_table(
            presentation.worst_cases_first(result["by_case"])[:_FOLDED_ROWS], "case"
        ),
        settings=_settings(run),
    )


def _gallery(run: Run, rows: Sequence[Row], judge: str | None) -> _Gallery:
    view = judge_view(run.spec, judge)
    every = gallery.ranked(rows, view)
    entries = gallery.selection(every)
    # A word whose pictures found no room is offered too, and the page says where they are.
    offered = entries + [every[case[0]] for case in gallery.by_case(every)[: gallery.PICTURES]]
    filters = {
        name: sorted(
            {value for entry in offered for value in values(entry)},
            key=gallery.VERDICTS.index if name == "verdict" else str.casefold,
        )
        for name, values in _FILTERS.items()
    }
    classes = [
        " ".join(f"{n}-{filters[n].index(v)}" for n, values in _FILTERS.items() for v in values(e))
        for e in entries
    ]
    made = tiles(run, [entry.row for entry in entries], view)
    return _Gallery(
        list(zip(made, classes, strict=True)),
        filters,
        len(gallery.worst(every)),
        Counter(entry.verdict for entry in every),
    )


def _settings(run: Run) -> list[tuple[str, str]]:
    def describe(settings: dict[str, Any]) -> str:
        parts = []
        for name, value in settings.items():
            if isinstance(value, dict) and "revision" in value:
                details = (Weights(**value).public_name, value["revision"], value["quantize"])
                parts.append(f"{name} {' '.join(filter(None, details))}")
            elif isinstance(value, str | int | float):
                parts.append(f"{name.replace('_', ' ')} {value}")
        return ", ".join(parts)

    spec = run.spec
    lines = [(name, describe(asdict(model))) for name, model in spec.models.items()]
    lines += [(name, describe(asdict(j) | j.settings)) for name, j in spec.judges.items()]
    lines.append(("rewriting", describe(asdict(spec.rewriting))))
    lines.append(("libraries", describe({n: " then ".join(v) for n, v in spec.libraries.items()})))
    return [line for line in lines if line[1]]
