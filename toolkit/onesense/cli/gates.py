"""Commands that decide whether a new checkpoint is worse."""

import os
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import onesense
from onesense.cli import options as flags
from onesense.cli.terminal import print_json


def add_commands(commands: flags.Commands) -> None:
    about = "Is B worse than A? Prints Markdown, writes a page, and exits 1 if B fails."
    compare = flags.add_command(commands, "compare", _compare, about)
    add = compare.add_argument
    add("before", metavar="A")
    add("after", metavar="B")
    add("--fail-above", type=float, metavar="POINTS", help="exit 1 on a larger, clear fall")
    _add_max_lost(compare)
    add("--models", nargs=2, metavar=("OLD", "NEW"), help="the two model labels to compare")
    add("--out", metavar="DIR", help="where compare.html goes (default: B)")
    add("--json", action="store_true", help="print JSON, and write the page only with --out")


def _add_max_lost(parser: ArgumentParser) -> None:
    about = "exit 1 if more images are failed, pending, unscored or absent (default: 5)"
    parser.add_argument("--max-lost", type=float, metavar="PERCENT", help=about)


def _given(options: Namespace, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(options, name)) is not None}


def _compare(options: Namespace) -> int:
    from onesense.reports.comparison_page import PAGE, write_comparison
    from onesense.reports.comparison_words import comparison_markdown

    runs, settings = (options.before, options.after), _given(options, "fail_above", "max_lost")
    settings["models"] = options.models and tuple(options.models)
    if options.out or (not options.json and os.access(options.after, os.W_OK)):
        comparison = write_comparison(*runs, options.out, **settings)
        print(f"Page: {Path(options.out or options.after) / PAGE}", file=sys.stderr)
    else:
        comparison = onesense.compare(*runs, **settings)
        if not options.json:
            print("B is read-only. For the page, add --out DIR.", file=sys.stderr)
    if options.json:
        print_json(comparison)
    else:
        print(comparison_markdown(comparison))
    return int(comparison["regressed"])
