"""Commands that decide whether a new checkpoint is worse."""

import os
import sys
import time
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import onesense
from onesense.cli import options as flags
from onesense.cli.reports import show_report
from onesense.cli.terminal import print_json, print_lines, print_table
from onesense.core.errors import OnesenseError

if TYPE_CHECKING:
    from onesense.reports.comparing.comparison_shapes import Comparison

_EXIT_CODES = {None: 0, "passed": 0, "failed": 1, "undecided": 3}
# A launcher ends all processes once one fails.
_SECONDS_FOR_THE_FIRST = 3


def add_commands(commands: flags.Commands) -> None:
    about = "Is B worse than A? Prints Markdown, writes a page, and exits 1 if B fails."
    compare = flags.add_command(commands, "compare", _compare, about)
    add = compare.add_argument
    add("before", metavar="A")
    add("after", metavar="B")
    about = "exit 1 if B is clearly worse by more, and 3 if that cannot be ruled out"
    add("--fail-above", type=float, metavar="POINTS", help=about)
    _add_max_lost(compare)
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
    _add_max_lost(gate)
    add("--baseline-model", metavar="LABEL", help="where BASELINE has several")
    add("--json", action="store_true", help="print JSON instead of Markdown")
    flags.add_model_flags(gate)
    flags.add_judge_flags(gate)
    flags.add_drawing_flags(gate)
    flags.add_stage_flags(gate)
    for command in (compare, gate):
        command.set_defaults(gives_verdict=True)


def _add_max_lost(parser: ArgumentParser) -> None:
    about = "exit 1 if more images are failed, pending, unscored or absent (default: 5)"
    parser.add_argument("--max-lost", type=float, metavar="PERCENT", help=about)


def _given(options: Namespace, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(options, name)) is not None}


def _compare(options: Namespace) -> int:
    from onesense.reports.comparing.comparison_page import PAGE, write_comparison

    runs, settings = (options.before, options.after), _given(options, "fail_above", "max_lost")
    settings["models"] = options.models and tuple(options.models)
    if options.out or (not options.json and os.access(options.after, os.W_OK)):
        comparison = write_comparison(*runs, options.out, **settings)
        print(f"Page: {Path(options.out or options.after) / PAGE}", file=sys.stderr)
    else:
        comparison = onesense.compare(*runs, **settings)
        if not options.json:
            print("B is read-only. For the page, add --out DIR.", file=sys.stderr)
    return _answer(comparison, options)


def _answer(comparison: "Comparison", options: Namespace) -> int:
    from onesense.reports.comparing.comparison_words import comparison_markdown

    if options.json:
        print_json(comparison)
    else:
        print(comparison_markdown(comparison))
    return _EXIT_CODES[comparison["outcome"]]


def _gate(options: Namespace) -> int:
    from onesense.reports.comparing.comparison_page import PAGE
    from onesense.studies.gate import forget_verdict, gate

    forget_verdict(options.baseline, options.out)
    if len(models := flags.models_from(options)) != 1:
        raise OnesenseError("Name exactly one --model to hold against the baseline.")
    runtime = flags.runtime_from(options)
    result = gate(
        options.baseline,
        models[0],
        options.out,
        judges=flags.judges_from(options),
        runtime=runtime,
        **_given(options, "fail_above", "budget", "max_lost", "baseline_model"),
    )
    if runtime.process.rank:  # The first process prints the result.
        print(result["answer"], file=sys.stderr)
        code = _EXIT_CODES[result["outcome"]]
        time.sleep(_SECONDS_FOR_THE_FIRST * bool(code))
        return code
    print(f"Page: {Path(options.out) / PAGE}", file=sys.stderr)
    return _answer(result, options)


def run_until_width(request: "onesense.Request", options: Namespace) -> None:
    from onesense.studies import precision

    runtime = flags.runtime_from(options)
    result = precision.run_until_width(options.out, options.until_width, request, runtime)
    if runtime.process.rank:
        print(result["answer"], file=sys.stderr)
    elif options.json:
        print_json({**onesense.write_report(options.out), "precision": result})
    else:
        show_report(options.out, as_json=False)
        title = "Rates in % for these cases alone, with 95% intervals that allow for stopping early"
        print_table(title, precision.precision_table(result))
        print_lines(["", result["answer"]])
