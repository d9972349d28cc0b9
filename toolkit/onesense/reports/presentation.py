"""Results in words, shared by the terminal and the page."""

from collections.abc import Mapping, Sequence
from typing import Any

from onesense.core.nouns import DUPLICATE, Case
from onesense.core.text_table import Cell, TextTable
from onesense.labels.verdicts import HUMAN
from onesense.models.generators import CONTROL_NOTICE
from onesense.reports.results import COUNTS, Report
from onesense.stats.metrics import METRICS, NO_DUPLICATE


def model_name(result: Mapping[str, Any]) -> str:
    return f"{result['model']} (control)" if result["control"] else result["model"]


def rates_table(results: Sequence[Mapping[str, Any]], by: str | None = None) -> TextTable:
    def rate(value: Mapping[str, float]) -> Cell:
        return Cell(f"{value['value']:.1f}", f"{value['low']:.1f}–{value['high']:.1f}")

    counts = [c for c in COUNTS if c == "images" or any(result[c] for result in results)]
    return _table(results, by, counts, rate)


def changes_table(results: Sequence[Mapping[str, Any]]) -> TextTable:
    def change(value: Mapping[str, float]) -> Cell:
        interval = f"{value['low']:+.1f} to {value['high']:+.1f}"
        return Cell(f"{value['value']:+.1f} from {value['before']:.1f}", interval)

    return _table(results, None, [], change)


def corrected_table(results: Sequence[Mapping[str, Any]]) -> TextTable:
    """A line for each metric of each audited model and strategy that has labels."""

    def line(result: Mapping[str, Any], metric: str) -> list[Cell]:
        rate, alone = result[metric], result[metric]["uncorrected"]
        floor = f"{rate['narrowest']:.1f} with every image labelled"
        return [
            *map(Cell, (model_name(result), result["strategy"], result["judge"], METRICS[metric])),
            Cell(f"{rate['value']:.1f}", f"{rate['low']:.1f}–{rate['high']:.1f}"),
            Cell("–" if alone is None else f"{alone:.1f}"),
            Cell(f"{result['labelled']:,} of {result['images']:,}"),
            Cell("out of reach", floor)
            if rate["more_labels"] is None
            else Cell(f"{rate['more_labels']:,}"),
        ]

    headers = ["Model", "Strategy", "Judge", "Metric", "Corrected", "Judge alone", "Labelled"]
    headers += [f"More labels for width {result['width']:g}" for result in results[:1]]
    return TextTable(headers, [line(r, m) for r in results for m in METRICS if r[m]], 4)


def telling_metrics(results: Sequence[Mapping[str, Any]]) -> list[str]:
    """Those with figures. A user who picks from a list always answers, which tells nothing."""
    given = {m: [result[m]["value"] for result in results if result[m]] for m in METRICS}
    return [m for m in METRICS if given[m] and (m != "answered" or min(given[m]) < 100)]


def _table(
    results: Sequence[Mapping[str, Any]], by: str | None, counts: list[str], cell: Any
) -> TextTable:
    names = [name for name in (by, "model", "strategy", "judge") if name]
    metrics = telling_metrics(results)
    rows = [
        [Cell(model_name(r) if name == "model" else r[name] or "none") for name in names]
        + [Cell(f"{r[count]:,}") for count in counts]
        + [cell(r[metric]) if r[metric] else Cell("–") for metric in metrics]
        for r in results
    ]
    headers = [name.capitalize() for name in names + counts] + [METRICS[m] for m in metrics]
    return TextTable(headers, rows, len(names))


def notices(result: Report) -> list[str]:
    """What a reader must know before trusting the figures."""
    rows, flagged, notes = result["results"], result["flagged"], []
    if any(row["control"] for row in rows):
        notes.append(CONTROL_NOTICE)
    if any(row["judge"] is None for row in rows):
        notes.append("No judge has seen these images. Run `onesense judge` on the run.")
    if any(row["pending"] for row in rows):
        notes.append("The run is unfinished, so these figures cover only part of it.")
    if flagged["cases"]:
        kinds = ", ".join(f"{count} {flag}" for flag, count in flagged["by_flag"].items())
        notes.append(
            f"{flagged['cases']} prompts are flagged ({kinds}); {flagged['left_out']} are left out."
        )
    if any(row["truncated"] for row in rows):
        notes.append("Truncated: a text encoder did not read the end of the prompt.")
    notes += _label_notices(result)
    notes += [
        f"{problem['count']} failed at {problem['stage']}: {problem['cause']}"
        for problem in result["problems"][:5]
    ]
    return notes


def _label_notices(result: Report) -> list[str]:
    audited, notes = result.get("corrected", []), []
    if any(row["judge"] == HUMAN and row["unscored"] for row in result["results"]):
        notes.append(
            "The human rows cover only the images that have labels."
            + (" An audit favours likely duplicates, so read the corrected rates." * bool(audited))
        )
    remarks = {
        "waiting": "{:,} audited images still need labels. Disputed images finish last, so"
        " corrected rates are provisional until then.",
        "not_aggregated": "People did not agree on {:,} audited images. Corrected rates take them"
        " to be like the others with such scores.",
        "outside": "{:,} images are newer than the audit and in no corrected rate."
        " Run `onesense audit` again.",
    }
    counts = {name: sum(row[name] for row in audited) for name in remarks}
    return notes + [remarks[name].format(count) for name, count in counts.items() if count]


def finding(case: Case, shown: set[str] | None) -> str:
    """A verdict in plain words, such as "shows both: tree, hand"."""
    if shown is None:
        return "not scored"
    if shown in ({DUPLICATE}, {NO_DUPLICATE}):
        return "shows several senses" if DUPLICATE in shown else "shows one sense at most"
    found = [reading for reading in case.readings if reading.id in shown]
    names = ", ".join(r.id if r.group == "sense" else r.phrase for r in found)
    if not found:
        return "shows none of the readings"
    if len(found) == 2 and found[0].group == found[1].group:
        return f"shows both: {names}"
    return f"shows: {names}"
