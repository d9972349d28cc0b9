"""What a reader must know before trusting a report's figures."""

from collections.abc import Iterator, Sequence

from onesense.labels.verdicts import HUMAN
from onesense.models.generators import CONTROL_NOTICE
from onesense.reports.rendering.presentation import by_lead_judge, counted
from onesense.reports.shapes import Rate, Report

_NAMED = 8
_PROBLEMS = 5


def notices(result: Report) -> list[str]:
    return [
        *_about_the_run(result),
        *_about_the_prompts(result),
        *_about_the_labels(result),
        *_about_the_faults(result),
    ]


def judge_errors(result: Report, run: str = "RUN") -> list[str]:
    """For each judge that is a model: how wrong it is known to be, and how to correct for that."""
    lines, has_senses = [], any(row["hdr"] for row in result["results"])
    for name, facts in result["judges"].items():
        if name == HUMAN:
            continue
        line = f"The error of {name} has not been measured."
        if has_senses and (measured := facts["measured"]):
            line = (
                f"On {measured['data']}, {name} found {_with_interval(measured['found'], 0)} of"
                f" the {measured['duplicates']} duplicates and wrongly flagged"
                f" {_with_interval(measured['false_alarms'], 1)} of the others."
            )
        if command := facts["correct_with"]:
            audit = command.replace("RUN", run, 1)
            line += f" To correct for it: `{audit}`, then `onesense annotate {run}`."
        lines.append(line)
    return lines


def _with_interval(rate: Rate, digits: int) -> str:
    return f"{rate['value']:.{digits}f}% ({rate['low']:.{digits}f} to {rate['high']:.{digits}f})"


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
    return ", ".join(f"“{name[:60]}”" for name in names[:_NAMED]) + more


def _about_the_run(result: Report) -> Iterator[str]:
    rows = result["results"]
    if any(row["control"] for row in rows):
        yield CONTROL_NOTICE
    if any(row["judge"] is None for row in rows):
        yield "No judge has seen these images. Run `onesense judge` on the run."
    if any(row["pending"] for row in rows):
        yield "The run is unfinished, so these figures cover only part of it."
    if result["judge"] not in (None, HUMAN) and (
        count := sum(row["unscored"] for row in by_lead_judge(result, rows))
    ):
        yield f"No rate counts the {counted(count, 'image')} that {result['judge']} has not scored."
    if seeds := result["stopped_early"]:
        yield "This run stopped early, at {drawn} of {planned} seeds for each case.".format(**seeds)
    for model in result["ignores_seeds"]:
        yield (
            f"{model} ignores seeds, so its images are not really paired: differences match them"
            " by prompt alone, and a rerun draws other images."
        )


def _about_the_prompts(result: Report) -> Iterator[str]:
    flagged = result["flagged"]
    if flagged["cases"]:
        kinds = ", ".join(f"{count} {flag}" for flag, count in flagged["by_flag"].items())
        left_out = flagged["left_out"]
        yield f"{flagged['cases']} prompts are flagged ({kinds}); {left_out} are left out."
    if plain := result["nothing_to_measure"]:
        yield (
            f"Nothing to measure in {counted(len(plain), 'prompt')} with no known homonym or"
            f" ambiguity: {_some(plain)}. Such an image is only checked against its prompt."
            " A `word` or `readings` column says what to look for."
        )
    if words := result["cannot_duplicate"]:
        yield (
            f"HDR, PFFR and the single-sense rate leave out {counted(len(words), 'word')} with"
            f" only one sense that can be drawn: {_some(words)}."
        )
    if any(row["truncated"] for row in result["results"]):
        yield "Truncated: a text encoder did not read the end of the prompt."
    for row in by_lead_judge(result, result["results"]):
        images = f"{row['model']}'s {row['strategy']} images"
        if count := row["negative_prompt_ignored"]:
            yield (
                f"The strategy's negative prompt went unused for {count:,} of {images}, because"
                " that model takes none."
            )
        if count := row["revised"]:
            yield (
                f"The server rewrote the prompt for {count:,} of {images}, so they measure its"
                " rewriting too."
            )


def _about_the_faults(result: Report) -> Iterator[str]:
    for problem in result["problems"][:_PROBLEMS]:
        yield f"{problem['count']} failed at {problem['stage']}: {problem['cause']}"
    for warning in result["warnings"][:_PROBLEMS]:
        images = counted(warning["count"], "image")
        yield f"Warned at {warning['stage']} for {images}: {warning['cause']}"
    if unlisted := len(result["problems"][_PROBLEMS:]) + len(result["warnings"][_PROBLEMS:]):
        yield f"The JSON report lists {unlisted:,} more under problems and warnings."


def _about_the_labels(result: Report) -> Iterator[str]:
    audited = result["corrected"]
    if any(
        row["judge"] == HUMAN and row["unscored"] > row["disputed"] for row in result["results"]
    ):
        yield "The human rows cover only the images that have labels."
    for row in (row for row in result["results"] if row["disputed"]):
        rate, name = (row["hdr"], "HDR") if row["hdr"] else (row["faithfulness"], "faithfulness")
        bounds = rate.get("bounds") if rate else None
        effect = ", so {} is between {:.1f}% and {:.1f}%".format(name, *bounds) if bounds else ""
        yield (
            f"Annotators disagree on {row['disputed']:,} of {row['model']}'s {row['strategy']}"
            f" images{effect}. The organiser can settle them in `onesense annotate`."
        )
    if count := sum(row["waiting"] for row in audited):
        yield (
            f"{count:,} audited images still need labels. Disputed images finish last, so"
            " corrected rates are provisional until then."
        )
    if count := sum(row["not_aggregated"] for row in audited):
        yield (
            f"People did not agree on {count:,} audited images. The corrected intervals allow"
            " for either answer."
        )
    if count := sum(row["outside"] for row in audited):
        yield (
            f"{count:,} images are newer than the audit and in no corrected rate."
            " Run `onesense audit` again."
        )
