"""A run's report as files: JSON, CSV and one self-contained HTML page."""

import json
import shlex
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from onesense.core.files import write_atomically
from onesense.core.tables import to_csv
from onesense.models.weights import Weights
from onesense.reports.rates import COUNTS, RARE_COUNTS
from onesense.reports.rendering import gallery, presentation
from onesense.reports.rendering.notices import judge_errors, notices
from onesense.reports.rendering.templating import render_template
from onesense.reports.rendering.tiles import Tile, tiles
from onesense.reports.results import TARGET_WIDTH, run_report
from onesense.reports.shapes import RATE_COLUMNS, Report
from onesense.runs.store import Row, Run, open_run
from onesense.runs.views import judge_view
from onesense.stats.metrics import METRICS

_FILTERS: dict[str, Callable[[gallery.Entry], list[str]]] = {
    "word": lambda entry: gallery.subjects(entry.row.case),
    "strategy": lambda entry: [entry.row.prompt.strategy],
    "verdict": lambda entry: [entry.verdict],
    "model": lambda entry: [entry.row.model],
}
_NAMES = ("model", "control", "strategy", "judge")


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
    """As `report`, with its arguments, and write report.html, report.json and two CSV files.

    Args:
        out: The folder for them. The default is the run's.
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
    return render_template(
        "reports/templates/report.html",
        name=name,
        quoted_name=shlex.quote(name),
        report=result,
        tables=presentation,
        notices=notices(result),
        judge_errors=judge_errors(result, shlex.quote(name)),
        has_types=len({case.type for case in run.spec.cases}) > 1,
        pictures_by=judge,
        gallery=_gallery(run, rows, judge),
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


def report_csv(result: Report) -> str:
    """One table: a row with neither `type` nor `case` is a total."""
    columns = [*_NAMES, "type", "case", *COUNTS]
    columns += [metric + suffix for metric in METRICS for suffix in RATE_COLUMNS]
    columns += [f"{metric}_images" for metric in METRICS]
    columns += ["missed", *RARE_COUNTS, "judge_found", "judge_false_alarms", "correct_with", "name"]
    corrected = [{**row, "judge": f"{row['judge']}, corrected"} for row in result["corrected"]]
    rows = (*result["results"], *corrected, *result["by_type"], *result["by_case"])
    return to_csv(columns, (_flattened(row, result) for row in rows))


def senses_csv(result: Report) -> str:
    """A row for each sense of each word. `images` and `entropy` are the word's."""
    return to_csv(
        [*_NAMES, "word", "meant", "sense", "share", "images", "entropy"],
        (
            {**word, "sense": sense, "share": share}
            for word in result["senses"]
            for sense, share in word["shares"].items()
        ),
    )


def _flattened(row: Mapping[str, Any], result: Report) -> dict[str, Any]:
    cells = dict(row)
    cells |= {m + s: row[m][part] for m in METRICS if row[m] for s, part in RATE_COLUMNS.items()}
    cells |= {f"{metric}_images": n for metric, n in row.get("rated_images", {}).items()}
    if facts := result["judges"].get(row["judge"]):
        cells["correct_with"] = facts["correct_with"]
        if (measured := facts["measured"]) and row["hdr"]:
            cells["judge_found"] = measured["found"]["value"]
            cells["judge_false_alarms"] = measured["false_alarms"]["value"]
    return cells
