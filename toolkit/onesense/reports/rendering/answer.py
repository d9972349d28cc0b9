"""What a report comes to, in plain words."""

from collections.abc import Iterator, Sequence
from typing import Literal

from onesense.labels.verdicts import HUMAN
from onesense.reports.rendering.presentation import counted, model_name, redraws_basis
from onesense.reports.shapes import Names, Rate, Report, Result

# An interval wider than this many points answers nothing.
_WIDEST = 30
_MODELS_NAMED = 4
# Below this mean entropy, a word with two senses gets the same one about nine times in ten.
_BIASED_BELOW = 0.5
_Headline = Literal["hdr", "wsr", "faithfulness", "proper_name"]
_DRAWN = {
    "hdr": "two senses of a word at once",
    "wsr": "another sense than the one meant",
    "faithfulness": "what was meant",
    "proper_name": "the word as a proper name",
}


def answer(report: Report) -> list[str]:
    """How often the models duplicate or miss, how far that can be trusted, and what to do."""
    judged = [row for row in report["results"] if row["judge"] == report["judge"]]
    scored = [row for row in judged if row["images"] > row["unscored"]]
    if not scored:
        return ["There is no answer yet, because no image has been judged."]
    strategy = next((r for r in scored if r["strategy"] == "raw"), scored[0])["strategy"]
    rows = [row for row in scored if row["strategy"] == strategy]
    pooled = [
        r for r in report["pooled"] if (r["strategy"], r["judge"]) == (strategy, report["judge"])
    ]
    lines = [] if any(row["hdr"] for row in rows) else list(_why_no_duplication(report))
    named = rows if len(rows) <= _MODELS_NAMED or not pooled else []
    if (pooled or rows)[0]["proper_name"]:
        lines += _rate_sentences(report, pooled or rows, "proper_name")
    metric: _Headline = "hdr" if any(row["hdr"] for row in rows) else "faithfulness"
    lines += _rate_sentences(report, [*pooled, *named], metric)
    lines += _rate_sentences(report, pooled or rows, "wsr")
    if not named:
        lines += _spread([row for row in rows if not row["control"]], metric)
    lines += _trust(report, (pooled or rows)[0])
    lines += _redrawing(report, strategy)
    lines += report["advice"].values()
    return lines + list(_bias(report, strategy))


def _why_no_duplication(report: Report) -> Iterator[str]:
    if report["nothing_to_measure"] and len(report["nothing_to_measure"]) == report["cases"]:
        yield "There is no duplication to measure: no prompt has a known homonym or ambiguity."
    elif report["cannot_duplicate"]:
        yield "There is no duplication to measure: no word has two senses that can be drawn."


def _rate_sentences(report: Report, rows: Sequence[Result], metric: _Headline) -> list[str]:
    return [_sentence(report, row, metric, rate) for row in rows if (rate := row[metric])]


def _sentence(report: Report, row: Result, metric: _Headline, rate: Rate) -> str:
    subject, basis = model_name(row), counted(row["rated_images"][metric], "image")
    for audited in report["corrected"]:
        if _names(audited) == _names(row) and (corrected := audited[metric]):
            rate = corrected
            basis += f", corrected by {counted(audited['labelled'], 'label')}"
    share = f"{rate['value']:.1f}%"
    if row["control"] and metric == "hdr":
        if not rate["value"]:
            return f"{subject} never duplicates, and the judge raised no false alarm ({basis})."
        return f"{subject} never duplicates, so its HDR of {share} ({basis}) is false alarms."
    is_pooled = row in report["pooled"]
    does = f"{'draw' if is_pooled else 'draws'} {_DRAWN[metric]}"
    does += f" with {row['strategy']} prompts" * (row["strategy"] != "raw")
    basis += f"; 95% interval {rate['low']:.1f} to {rate['high']:.1f}"
    if rate["high"] - rate["low"] > _WIDEST:
        return f"The data cannot tell how often {subject} {does}: {share} so far ({basis})."
    return f"{'Taken together, ' * is_pooled}{subject} {does} in {share} of images ({basis})."


def _names(row: Names) -> tuple[str, str, str | None]:
    return row["model"], row["strategy"], row["judge"]


def _spread(rows: Sequence[Result], metric: _Headline) -> Iterator[str]:
    rates = [(rate, row["model"]) for row in rows if (rate := row[metric])]
    if rates:
        rates.sort(key=lambda entry: entry[0]["value"])
        (least, first), (most, last) = rates[0], rates[-1]
        overlap = ", and their intervals overlap" * (least["high"] >= most["low"])
        yield (
            f"They range from {least['value']:.1f}% for {first} to {most['value']:.1f}% for"
            f" {last}{overlap}."
        )


def _trust(report: Report, row: Result) -> Iterator[str]:
    judge = str(report["judge"])
    if judge == HUMAN or row["control"] or any(r["labelled"] for r in report["corrected"]):
        return
    rate, measured = row["hdr"], report["judges"][judge]["measured"]
    if rate and measured:
        found, alarms = measured["found"]["value"], measured["false_alarms"]["value"]
        yield (
            f"That is by the judge {judge}, which finds {found:.0f}% of real duplicates and"
            f" wrongly flags {alarms:.1f}% of other images."
            + " Its false alarms alone could explain this rate."
            * (0 < rate["value"] <= measured["false_alarms"]["high"])
        )
    elif rate or row["faithfulness"]:
        yield f"That is by the judge {judge}, whose error on this has not been measured."


def _redrawing(report: Report, strategy: str) -> Iterator[str]:
    """For the first row, which pools the models where there are several."""
    rows = (row for row in report["redraws"] if row["strategy"] == strategy and not row["control"])
    if (row := next(rows, None)) and row["before"]["value"]:
        before, after = row["before"], row["after"]
        yield (
            f"Checking each image and drawing again, up to {row['tries']} tries, would take"
            f" duplicates from {before['value']:.1f}% to {after['value']:.1f}% (95% interval"
            f" {after['low']:.1f} to {after['high']:.1f}) for {row['model']}, at"
            f" {row['draws']:.2f} draws an image. {redraws_basis(row)}"
        )


def _bias(report: Report, strategy: str) -> Iterator[str]:
    biased = [
        row
        for row in report["diversity"]
        if (row["strategy"], row["judge"]) == (strategy, report["judge"])
        and row["entropy"] < _BIASED_BELOW
        and not row["control"]
    ]
    if biased:
        names = ", ".join(f"{row['model']} ({row['entropy']:.2f})" for row in biased)
        yield f"Biased toward one sense of each word, by mean entropy from 0 to 1: {names}."
