"""Commands that read runs."""

import shlex
import sys
from argparse import Namespace
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING

import onesense
from onesense.cli import options as flags
from onesense.cli.terminal import print_json, print_lines, print_table
from onesense.core.errors import OnesenseError

if TYPE_CHECKING:
    from onesense.reports.shapes import Report

_LISTED = 8


def add_commands(commands: flags.Commands) -> None:
    report = flags.add_command(
        commands, "report", _report, "Show what a run found and write its page."
    )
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


def show_report(run: str, *, as_json: bool) -> None:
    result = onesense.write_report(run)
    if as_json:
        print_json(result)
    else:
        _print_report(result, run, None)
    print(f"Report: {Path(run, 'report.html')}", file=sys.stderr if as_json else sys.stdout)


def _print_report(result: "Report", run: str, by: str | None) -> None:
    from onesense.reports.rendering import presentation as tables
    from onesense.reports.rendering.notices import judge_errors, notices

    print_lines(result["answer"])
    rates = tables.results_table(result)
    if by == "type":
        rates = tables.rates_table(sorted(result["by_type"], key=lambda row: row["type"]), "type")
    elif by in ("word", "case"):
        rates = tables.rates_table(tables.worst_cases_first(result["by_case"]), "case")
    print_table("Rates in %, with 95% intervals and the n images that each rests on", rates)
    print_lines(["", *judge_errors(result, shlex.quote(run))])
    words = tables.least_diverse_first(tables.by_lead_judge(result, result["senses"]))
    listed = words if by in ("word", "sense") else words[:_LISTED]
    rest = f" ({len(listed)} of {len(words):,}; --by sense lists all)" * (listed != words)
    cases = tables.by_lead_judge(result, result["by_case"])
    further = {
        "Rates in % corrected by the audit's labels": tables.corrected_table(result["corrected"]),
        "Change from the raw prompt, in points, paired": tables.changes_table(
            result["differences"]
        ),
        "Drawing again until the judge passes an image": tables.redraws_table(result["redraws"]),
        "Duplicated most often": tables.worst_cases_table(cases, "Duplicated", _LISTED),
        "Missed most often": tables.worst_cases_table(cases, "Missed", _LISTED),
        f"Senses drawn, least varied first{rest}": tables.senses_table(listed),
    }
    for title, table in further.items():
        if table.rows:
            print_table(title, table)
    print_lines(["", *notices(result)])


def _report(options: Namespace) -> None:
    from onesense.reports.rendering.spreadsheets import report_csv, senses_csv
    from onesense.reports.rendering.tracking import check_tracker, log_report
    from onesense.reports.results import TARGET_WIDTH

    if options.log_with:
        check_tracker(options.log_with, options.step)
    elif options.step is not None:
        raise OnesenseError("--step needs --log-with, which names the tracker.")
    run, judge = options.run, options.judge
    width = TARGET_WIDTH if options.width is None else options.width
    if (options.json or options.csv) and not options.out:
        result = onesense.report(run, width=width, judge=judge)
    else:
        result = onesense.write_report(run, options.out, width=width, judge=judge)
    if options.json:
        print_json(result)
    elif options.csv:
        sys.stdout.write(senses_csv(result) if options.by == "sense" else report_csv(result))
    else:
        _print_report(result, run, options.by)
        print(f"Report: {Path(options.out or run, 'report.html')}")
    if options.log_with:
        with redirect_stdout(sys.stderr):  # MLflow prints its links.
            log_report(
                run, options.log_with, step=options.step, log_dir=options.log_dir, judge=judge
            )
        print(f"Logged to {options.log_with}.", file=sys.stderr)


def _export(options: Namespace) -> None:
    for record in onesense.export(options.run, include_missing=options.all):
        print_json(record)
