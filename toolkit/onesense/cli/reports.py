"""Commands that read runs: what one found, and whether a new checkpoint is worse."""

import os
import shlex
import sys
import time
from argparse import Namespace
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING

import onesense
from onesense.cli import flags
from onesense.cli.terminal import note, print_blocks, print_json
from onesense.core.errors import OnesenseError

if TYPE_CHECKING:
    from onesense.reports.comparing.comparison_shapes import Comparison
    from onesense.reports.shapes import Report

_LISTED = 8
_EXIT_CODES = {None: 0, "passed": 0, "failed": 1, "undecided": 3}
# A launcher ends all processes once one fails.
_SECONDS_FOR_THE_FIRST = 3


def add_commands(commands: flags.Commands) -> None:
    about = "Show what a run found and write its page."
    report = flags.add_command(commands, "report", _report, about)
    add = report.add_argument
    add("run", metavar="RUN", help="the run's folder")
    add(
        "--by",
        choices=("word", "case", "type", "sense"),
        help="break the rates down, or list each word's senses",
    )
    add("--out", metavar="DIR", help="where the files go (default: RUN)")
    add(
        "--judge",
        metavar="J",
        help="the judge behind the answer and the pictures (default: the audited one, or the one"
        " that scored most images)",
    )
    add(
        "--width",
        type=float,
        metavar="POINTS",
        help="after an audit: count the labels that an interval this wide needs (default: 5)",
    )
    formats = report.add_mutually_exclusive_group()
    formats.add_argument("--json", action="store_true", help="print JSON and write no files")
    formats.add_argument("--csv", action="store_true", help="print CSV and write no files")
    add(
        "--log-with",
        choices=("tensorboard", "wandb", "mlflow"),
        help="also log the rates and the worst pictures to this tracker",
    )
    add("--step", type=int, metavar="N", help="the training step to log them at")
    add("--log-dir", metavar="DIR", default="logs", help="for tensorboard (default: logs)")

    add = flags.add_command(commands, "export", _export, "Print each image's record.").add_argument
    add("run", metavar="RUN", help="the run's folder")
    add("--all", action="store_true", help="include failed and pending images")
    add("--json", action="store_true", help="the output is JSON Lines in any case")

    lost = "exit 1 if more images are failed, pending, unscored or absent (default: 5)"
    max_lost = flags.Flag("--max-lost", type=float, metavar="PERCENT", help=lost)
    about = "Is B worse than A? Prints Markdown, writes a page, and exits 1 if B fails."
    compare = flags.add_command(commands, "compare", _compare, about)
    add = compare.add_argument
    add("before", metavar="A")
    add("after", metavar="B")
    about = "exit 1 if B is clearly worse by more, and 3 if that cannot be ruled out"
    add("--fail-above", type=float, metavar="POINTS", help=about)
    flags.add(compare, max_lost)
    add("--models", nargs=2, metavar=("OLD", "NEW"), help="the two model labels to compare")
    add("--out", metavar="DIR", help="where compare.html goes (default: B)")
    add("--json", action="store_true", help="print JSON, and write the page only with --out")

    about = "Draw until it is certain: exit 1 for worse, 0 for not worse, 3 for undecided."
    gate = flags.add_command(commands, "gate", _gate, about)
    add = gate.add_argument
    add("baseline", metavar="BASELINE", help="the run whose prompts, seeds and judges are used")
    add("--fail-above", type=float, required=True, metavar="POINTS", help="how much worse B may be")
    add("--out", required=True, metavar="RUN", help="the new run's folder")
    add("--budget", type=int, metavar="IMAGES", help="the most to draw (default: as in BASELINE)")
    flags.add(gate, max_lost)
    add("--baseline-model", metavar="LABEL", help="where BASELINE has several")
    add("--json", action="store_true", help="print JSON instead of Markdown")
    flags.add(gate, *flags.MODEL, *flags.JUDGE, *flags.DRAWING, *flags.STAGE)
    for command in (compare, gate):
        command.set_defaults(gives_verdict=True)


def show_report(options: Namespace) -> None:
    """Of the run in --out."""
    result, page = onesense.write_report(options.out), Path(options.out, "report.html")
    if options.json:
        print_json(result)
    else:
        _print_report(result, options.out, None)
    print(f"Report: {page}", file=sys.stderr if options.json else sys.stdout)


def _print_report(result: "Report", run: str, by: str | None) -> None:
    from onesense.reports.rendering import presentation as tables
    from onesense.reports.rendering.notices import judge_errors, notices

    rates = tables.results_table(result)
    if by == "type":
        rates = tables.rates_table(sorted(result["by_type"], key=lambda row: row["type"]), "type")
    elif by in ("word", "case"):
        rates = tables.rates_table(tables.worst_cases_first(result["by_case"]), "case")
    title = "Rates in %, with 95% intervals and the n images that each rests on"
    print_blocks(*result["answer"], (title, rates), "", *judge_errors(result, shlex.quote(run)))
    words = tables.least_diverse_first(tables.by_lead_judge(result, result["senses"]))
    listed = words if by in ("word", "sense") else words[:_LISTED]
    rest = f" ({len(listed)} of {len(words):,}; --by sense lists all)" * (listed != words)
    cases = tables.by_lead_judge(result, result["by_case"])
    changes = tables.changes_table(result["differences"])
    further = {
        "Rates in % corrected by the audit's labels": tables.corrected_table(result["corrected"]),
        "Change from the raw prompt, in points, paired": changes,
        "Drawing again until the judge passes an image": tables.redraws_table(result["redraws"]),
        "Duplicated most often": tables.worst_cases_table(cases, "Duplicated", _LISTED),
        "Missed most often": tables.worst_cases_table(cases, "Missed", _LISTED),
        f"Senses drawn, least varied first{rest}": tables.senses_table(listed),
    }
    print_blocks(*(entry for entry in further.items() if entry[1].rows), "", *notices(result))


def _report(options: Namespace) -> None:
    from onesense.reports.rendering.tracking import check_tracker

    if options.log_with:
        check_tracker(options.log_with, options.step)
    elif options.step is not None:
        raise OnesenseError("--step needs --log-with, which names the tracker.")
    run, only_prints = options.run, (options.json or options.csv) and not options.out
    result = flags.call(onesense.report if only_prints else onesense.write_report, options, run)
    if options.json:
        print_json(result)
    elif options.csv:
        from onesense.reports.rendering.page import report_csv, senses_csv

        sys.stdout.write(senses_csv(result) if options.by == "sense" else report_csv(result))
    else:
        _print_report(result, run, options.by)
        print(f"Report: {Path(options.out or run, 'report.html')}")
    if options.log_with:
        with redirect_stdout(sys.stderr):  # MLflow prints its links.
            flags.call(onesense.log_report, options, run)
        note(f"Logged to {options.log_with}.")


def _export(options: Namespace) -> None:
    for record in onesense.export(options.run, include_missing=options.all):
        print_json(record)


def _compare(options: Namespace) -> int:
    models = options.models and tuple(options.models)
    if options.out or (not options.json and os.access(options.after, os.W_OK)):
        comparison = flags.call(onesense.write_comparison, options, models=models)
        return _answer(comparison, options, options.out or options.after)
    comparison = flags.call(onesense.compare, options, models=models)
    if not options.json:
        note("B is read-only. For the page, add --out DIR.")
    return _answer(comparison, options, None)


def _gate(options: Namespace) -> int:
    from onesense.studies.gate import forget_verdict

    forget_verdict(options.baseline, options.out)
    if len(models := flags.models_from(options)) != 1:
        raise OnesenseError("Name exactly one --model to hold against the baseline.")
    result = flags.call(onesense.gate, options, model=models[0])
    if flags.runtime_from(options).process.rank:  # The first process prints the result.
        note(result["answer"])
        code = _EXIT_CODES[result["outcome"]]
        time.sleep(_SECONDS_FOR_THE_FIRST * bool(code))
        return code
    return _answer(result, options, options.out)


def _answer(comparison: "Comparison", options: Namespace, page_in: str | None) -> int:
    from onesense.reports.comparing.comparison_page import PAGE, comparison_markdown

    if page_in is not None:
        note(f"Page: {Path(page_in, PAGE)}")
    if options.json:
        print_json(comparison)
    else:
        print(comparison_markdown(comparison))
    return _EXIT_CODES[comparison["outcome"]]
