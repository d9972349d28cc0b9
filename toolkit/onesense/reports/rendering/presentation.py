"""Results in words, shared by the terminal and the page."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, TypeVar

from onesense.core.nouns import DUPLICATE, Case, Reading
from onesense.core.text_table import Cell, TextTable
from onesense.labels.verdicts import HUMAN
from onesense.reports.rates import COUNTS, LEAST_IMAGES
from onesense.reports.shapes import Diversity, Names, Rate, Redraws, Report, Result, WordSenses
from onesense.stats.metrics import LOWER_IS_BETTER, METRICS, NO_DUPLICATE, SENSE_METRICS, sense_name

Named = TypeVar("Named", bound=Names)
# A label, a strategy and a rate.
Bar = tuple[str, str, Rate]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def model_name(result: Mapping[str, Any]) -> str:
    return f"{result['model']} (control)" if result["control"] else result["model"]


def case_name(case: Case) -> str:
    """As its prompt reads. An id such as "pp-012" tells a reader nothing."""
    return f"{case.text} ({case.translation})" if case.translation else case.text


def rates_table(results: Sequence[Mapping[str, Any]], by: str | None = None) -> TextTable:
    def rate(result: Mapping[str, Any], metric: str) -> Cell:
        return _rate_cell(result[metric], f", n={result['rated_images'][metric]:,}")

    counts = [c for c in COUNTS if c == "images" or any(result[c] for result in results)]
    return _table(results, by, counts, rate)


def results_table(result: Report) -> TextTable:
    """Each model and strategy's rates, with its judge's measured error beside them."""

    def error(row: Result) -> Cell:
        if row["judge"] == HUMAN:
            return Cell("taken as the truth")
        if row["hdr"] and (measured := result["judges"][str(row["judge"])]["measured"]):
            alarms = f"{measured['false_alarms']['value']:.1f}% false alarms"
            return Cell(f"finds {measured['found']['value']:.0f}%", alarms)
        return Cell("not measured")

    rows = [*result["pooled"], *result["results"]]
    table = rates_table(rows)
    if not telling_metrics(rows):
        return table
    lines = [[*line, error(row)] for line, row in zip(table.rows, rows, strict=True)]
    return TextTable([*table.headers, "Judge's error"], lines, table.name_columns)


def changes_table(results: Sequence[Mapping[str, Any]]) -> TextTable:
    def change(result: Mapping[str, Any], metric: str) -> Cell:
        value = result[metric]
        interval = f"{value['low']:+.1f} to {value['high']:+.1f}"
        return Cell(f"{value['value']:+.1f} from {value['before']:.1f}", interval)

    named = [{**r, "judge": r["judge"] + ", corrected" * r.get("corrected", 0)} for r in results]
    return _table(named, None, [], change)


def redraws_table(results: Sequence[Redraws]) -> TextTable:
    def line(row: Redraws) -> list[Cell]:
        return [
            *map(Cell, (model_name(row), row["strategy"])),
            *map(_rate_cell, (row["before"], row["after"])),
            Cell(f"{row['draws']:.2f}"),
            Cell("people's labels" if row["labelled"] else "the judge, on its own work"),
        ]

    headers = ["Model", "Strategy", "HDR as drawn", "HDR checked", "Draws an image", "Counted by"]
    return TextTable(headers, [line(row) for row in results], 2)


def redraws_basis(row: Redraws) -> str:
    if row["labelled"]:
        labels = counted(row["labelled"], "label")
        return f"The judge {row['judge']} chooses, and {labels} from people count what it leaves."
    return (
        f"The judge {row['judge']} is marking its own work: the duplicates that it misses stay,"
        " and only people's labels can count them."
    )


def corrected_table(results: Sequence[Mapping[str, Any]]) -> TextTable:
    """A line for each metric of each audited model and strategy that has labels."""

    def line(result: Mapping[str, Any], metric: str) -> list[Cell]:
        rate, alone = result[metric], result[metric]["uncorrected"]
        floor = f"{rate['narrowest']:.1f} with every image labelled"
        return [
            *map(Cell, (model_name(result), result["strategy"], result["judge"], METRICS[metric])),
            _rate_cell(rate),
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


def bars(results: Sequence[Mapping[str, Any]]) -> Iterator[tuple[str, str, list[Bar]]]:
    """Each metric's name, its better way and its bars. A label has only what tells them apart."""
    names = ("type", "judge", "model", "strategy")
    varying = [name for name in names if len({r.get(name) for r in results}) > 1] or ["model"]
    labels = [" · ".join(_name(result, name) for name in varying) for result in results]
    for metric in telling_metrics(results):
        rated = zip(labels, results, strict=True)
        found = [(label, r["strategy"], r[metric]) for label, r in rated if r[metric]]
        yield METRICS[metric], "lower" if metric in LOWER_IS_BETTER else "higher", found


def _table(
    results: Sequence[Mapping[str, Any]],
    by: str | None,
    counts: list[str],
    cell: Callable[[Mapping[str, Any], str], Cell],
) -> TextTable:
    names = [name for name in (by, "model", "strategy", "judge") if name]
    metrics = telling_metrics(results)
    rows = [
        [Cell(_name(r, name)) for name in names]
        + [Cell(f"{r[count]:,}") for count in counts]
        + [cell(r, m) if r[m] else Cell(_why_no_figure(r, m)) for m in metrics]
        for r in results
    ]
    headers = [name.capitalize() for name in names + counts] + [METRICS[m] for m in metrics]
    return TextTable(headers, rows, len(names))


def _rate_cell(rate: Rate, more: str = "") -> Cell:
    return Cell(f"{rate['value']:.1f}", f"{rate['low']:.1f}–{rate['high']:.1f}{more}")


def _name(result: Mapping[str, Any], column: str) -> str:
    if column == "model":
        return model_name(result)
    return result.get("name" if column == "case" else column) or result[column] or "none"


def _why_no_figure(result: Mapping[str, Any], metric: str) -> str:
    if "images" not in result:
        return "no pairs"
    if result["images"] == result["unscored"]:
        return "not judged"
    if metric in (*SENSE_METRICS, "wsr") and not result["hdr"]:
        return "nothing to measure"
    if metric in ("wsr", "faithfulness") and result["single_sense"]:
        return "no sense meant"
    return "does not apply"


def worst_cases_table(
    by_case: Sequence[Result], fault: Literal["Duplicated", "Missed"], most: int
) -> TextTable:
    """The cases that have this fault most often, for each model and strategy apart."""
    shares = (
        (_duplicated(row) if fault == "Duplicated" else row["missed"], row) for row in by_case
    )
    worst = [(share, row) for share, row in shares if share]
    worst.sort(key=lambda entry: (-entry[0], entry[1]["unscored"] - entry[1]["images"]))
    rows = [
        [
            *map(Cell, (row["name"], model_name(row), row["strategy"], f"{share:.1f}%")),
            Cell(f"{row['images'] - row['unscored']:,}"),
        ]
        for share, row in worst[:most]
    ]
    return TextTable(["Case", "Model", "Strategy", fault, "Scored images"], rows, 3)


def worst_cases_first(by_case: Sequence[Result]) -> list[Result]:
    """A case's rows stay together, placed by the most duplicates among them, then misses."""
    worst: dict[str, tuple[float, float]] = {}
    for row in by_case:
        faults = -_duplicated(row), -(row["missed"] or 0)
        worst[row["case"]] = min(faults, worst.get(row["case"], faults))
    return sorted(by_case, key=lambda row: (worst[row["case"]], row["case"]))


def _duplicated(row: Result) -> float:
    return row["hdr"]["value"] if row["hdr"] else 0


def senses_table(words: Sequence[WordSenses]) -> TextTable:
    def line(word: WordSenses) -> list[Cell]:
        shares = sorted(word["shares"].items(), key=lambda entry: -entry[1])
        entropy = "no sense seen" if word["entropy"] is None else f"{word['entropy']:.2f}"
        return [
            *map(Cell, (word["word"], model_name(word), word["strategy"], f"{word['images']:,}")),
            Cell(entropy, "a sense was meant" * word["meant"]),
            Cell(", ".join(f"{sense} {share:.0f}%" for sense, share in shares)),
        ]

    headers = ["Word", "Model", "Strategy", "Images", "Entropy", "Images with each sense"]
    return TextTable(headers, [line(word) for word in words], 3)


def least_diverse_first(words: Iterable[WordSenses]) -> list[WordSenses]:
    """Words that say nothing of bias come last."""
    return sorted(
        words,
        key=lambda word: (
            word["meant"] or word["entropy"] is None or word["images"] < LEAST_IMAGES,
            word["meant"],
            word["entropy"] or 0,
            -word["images"],
        ),
    )


def diversity_table(results: Sequence[Diversity]) -> TextTable:
    rows = [
        [*map(Cell, (model_name(r), r["strategy"], f"{r['words']:,}", f"{r['entropy']:.2f}"))]
        for r in results
    ]
    return TextTable(["Model", "Strategy", "Words", "Mean entropy"], rows, 2)


def by_lead_judge(result: Report, rows: Iterable[Named]) -> list[Named]:
    return [row for row in rows if row["judge"] == result["judge"]]


def finding(case: Case, shown: set[str] | None, *, brief: bool = False) -> str:
    """A verdict in plain words, such as "shows both: tree, hand".

    A sentence's senses are given as phrases, unless `brief`.
    """
    if shown is None:
        return "not scored"
    if shown in ({DUPLICATE}, {NO_DUPLICATE}):
        return "shows several senses" if DUPLICATE in shown else "shows one sense at most"
    found = [reading for reading in case.readings if reading.id in shown]
    found = [reading for reading in found if reading.kind != "stated"] or found
    names = _readings(found, brief=brief)
    if not found:
        return "shows none of the readings"
    if len(found) == 2 and found[0].group == found[1].group:
        return f"shows both: {names}"
    return f"shows: {names}"


def what_was_meant(case: Case, meant: Sequence[str]) -> str | None:
    """None where the prompt was taken in every way, or just as it is written."""
    wanted = [r for r in case.readings if r.id in meant and r.kind != "stated"]
    is_choice = 0 < len(wanted) < len(case.readings)
    return f"meant: {_readings(wanted, brief=True)}" if is_choice else None


def _readings(readings: Iterable[Reading], *, brief: bool) -> str:
    return ", ".join(
        sense_name(r) if r.group == "sense" or (brief and r.kind == "lexical") else r.phrase
        for r in readings
    )
