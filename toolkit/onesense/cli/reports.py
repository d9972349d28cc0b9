"""Commands that read runs."""

import sys
from argparse import Namespace
from pathlib import Path

import onesense
from onesense.cli import options as flags
from onesense.cli.terminal import print_json, print_lines, print_table


def add_commands(commands: flags.Commands) -> None:
    report = flags.add_command(
        commands, "report", _report, "Show a run's rates and write its page."
    )
    report.add_argument("run", metavar="RUN")
    report.add_argument("--by", choices=("word", "case", "type"), help="break the table down")
    report.add_argument("--out", metavar="DIR", help="where the files go (default: RUN)")
    report.add_argument(
        "--width",
        type=float,
        metavar="POINTS",
        help="after an audit: count the labels that an interval this wide needs (default: 5)",
    )
    formats = report.add_mutually_exclusive_group()
    formats.add_argument("--json", action="store_true", help="print JSON and write no files")
    formats.add_argument("--csv", action="store_true", help="print CSV and write no files")

    add = flags.add_command(commands, "export", _export, "Print each image's record.").add_argument
    add("run", metavar="RUN")
    add("--all", action="store_true", help="include failed and pending images")
    add("--json", action="store_true", help="the output is JSON Lines in any case")


def show_report(
    run: str, *, as_json: bool, out: str | None = None, by: str | None = None, **target: float
) -> None:
    from onesense.reports import presentation

    result = onesense.write_report(run, out, **target)
    if as_json:
        print_json(result)
    else:
        by = "case" if by == "word" else by
        rows = sorted(result[f"by_{by}"], key=lambda row: row[by]) if by else result["results"]
        print_table("Rates in %, with 95% intervals", presentation.rates_table(rows, by))
        if (corrected := presentation.corrected_table(result["corrected"])).rows:
            print_table("Rates in % corrected by the audit's labels", corrected)
        if result["differences"]:
            changes = presentation.changes_table(result["differences"])
            print_table("Change from the raw prompt, in points, paired", changes)
        print_lines(["", *presentation.notices(result)])
    page = Path(out or run) / "report.html"
    print(f"Report: {page}", file=sys.stderr if as_json else sys.stdout)


def _report(options: Namespace) -> None:
    from onesense.reports.results import report_csv

    target = {} if options.width is None else {"width": options.width}
    if not (options.json or options.csv):
        show_report(options.run, as_json=False, out=options.out, by=options.by, **target)
        return
    result = (
        onesense.write_report(options.run, options.out, **target)
        if options.out
        else onesense.report(options.run, **target)
    )
    if options.json:
        print_json(result)
    else:
        sys.stdout.write(report_csv(result))


def _export(options: Namespace) -> None:
    for record in onesense.export(options.run, include_missing=options.all):
        print_json(record)
