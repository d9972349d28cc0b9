"""A run's report as files: JSON, CSV and one self-contained HTML page."""

import base64
import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from statistics import fmean
from typing import Any

from onesense.core.errors import OnesenseError
from onesense.core.files import write_atomically
from onesense.core.pictures import data_url, read_picture
from onesense.models.weights import Weights
from onesense.reports import presentation
from onesense.reports.plots import rates_plot
from onesense.reports.results import TARGET_WIDTH, Report, report_csv, run_report
from onesense.reports.templating import render_template
from onesense.runs.store import Row, Run, open_run
from onesense.runs.views import JudgeView, group_rows, judge_views

_WORST_CASES = 12
_IMAGES_PER_CASE = 6
_CASE_ROWS = 3000
_TYPE_BARS = 60


def write_report(
    folder: str | Path, out: str | Path | None = None, *, width: float = TARGET_WIDTH
) -> Report:
    """Write report.html, report.json and report.csv into `out`, by default the run's folder."""
    run = open_run(folder)
    rows = list(run.rows())
    result = run_report(run, rows, width)
    target = Path(out or folder)
    write_atomically(target / "report.json", json.dumps(result, indent=1).encode())
    write_atomically(target / "report.csv", report_csv(result).encode("utf-8-sig"))
    write_atomically(target / "report.html", _page(run, rows, result).encode())
    return result


def _page(run: Run, rows: Sequence[Row], result: Report) -> str:
    by_type = result["by_type"] if len({case.type for case in run.spec.cases}) > 1 else []
    by_type = sorted(by_type, key=lambda row: row["type"])
    return render_template(
        "reports/templates/report.html",
        name=run.folder.resolve().name,
        report=result,
        notices=presentation.notices(result),
        results=presentation.rates_table(result["results"]),
        plot=_plot(result["results"]),
        corrected=presentation.corrected_table(result["corrected"]),
        differences=presentation.changes_table(result["differences"]),
        by_type=presentation.rates_table(by_type, "type"),
        type_plot=_plot(by_type) if len(by_type) <= _TYPE_BARS else None,
        by_case=presentation.rates_table(
            sorted(result["by_case"], key=lambda row: row["case"])[:_CASE_ROWS], "case"
        ),
        sheets=[(view.judge, _contact_sheet(run, rows, view)) for view in judge_views(run.spec)],
        settings=_settings(run),
    )


def _plot(results: Sequence[dict[str, Any]]) -> str | None:
    varying = [n for n in ("type", "judge") if len({result.get(n) for result in results}) > 1]
    labels = [
        " · ".join([*(r[name] for name in varying), presentation.model_name(r), r["strategy"]])
        for r in results
    ]
    svg = rates_plot(results, labels)
    return svg and f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"  # type: ignore[return-value]


def _contact_sheet(run: Run, rows: Sequence[Row], view: JudgeView) -> list[dict[str, Any]]:
    ranked = []
    for group in group_rows(rows, lambda row: row.case.id).values():
        misses = [(miss, r) for r in group if (miss := view.missed(r)) is not None]
        if misses:
            worst_first = [row for _, row in sorted(misses, key=lambda miss: -miss[0])]
            ranked.append((fmean(miss for miss, _ in misses), worst_first[:_IMAGES_PER_CASE]))
    ranked.sort(key=lambda entry: -entry[0])
    return [
        {"case": worst[0].case, "miss": miss, "tiles": [_tile(run, row, view) for row in worst]}
        for miss, worst in ranked[:_WORST_CASES]
    ]


def _tile(run: Run, row: Row, view: JudgeView) -> dict[str, Any]:
    try:
        image = data_url(read_picture(run.file(str(row.path))), 224)
    except OnesenseError:
        image = None  # The scores outlive the file.
    control = run.spec.models[row.model].is_control
    shown = view.shown(row)
    return {
        "image": image,
        "model": presentation.model_name({"model": row.model, "control": control}),
        "prompt": row.prompt,
        "finding": presentation.finding(row.case, shown),
        "missed": view.missed(row),
    }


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
