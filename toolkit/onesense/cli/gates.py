"""Commands that decide whether a new checkpoint is worse."""

from argparse import Namespace

import onesense
from onesense.cli import options as flags
from onesense.cli.terminal import print_json, print_lines, print_table

_WORSE_CASES_SHOWN = 15


def add_commands(commands: flags.Commands) -> None:
    add = flags.add_command(commands, "compare", _compare, "Is B worse than A?").add_argument
    add("before", metavar="A")
    add("after", metavar="B")
    add("--fail-above", type=float, metavar="POINTS", help="exit 1 on a larger, clear fall")
    add("--models", nargs=2, metavar=("OLD", "NEW"), help="the two model labels to compare")
    add("--json", action="store_true")


def _compare(options: Namespace) -> int:
    from onesense.reports import presentation
    from onesense.stats.metrics import METRICS

    comparison = onesense.compare(
        options.before,
        options.after,
        fail_above=options.fail_above,
        models=options.models and tuple(options.models),
    )
    if options.json:
        print_json(comparison)
        return int(comparison["regressed"])
    for result in comparison["results"]:
        title = f"Change from {result['baseline']} in {options.before}, in points, paired"
        print_table(title, presentation.changes_table([result]))
        lines = [
            f"Worse: {case['case']}: {METRICS[case['metric']].lower()}"
            f" {case['before']:.0f}% to {case['after']:.0f}%"
            for case in result["worse"][:_WORSE_CASES_SHOWN]
        ]
        if len(result["worse"]) > _WORSE_CASES_SHOWN:
            lines.append(f"And {len(result['worse']) - _WORSE_CASES_SHOWN} more; --json lists all.")
        if any(result["not_scored"]):
            lines.append(
                "Failed, pending or unscored: {} in A, {} in B.".format(*result["not_scored"])
            )
        lines += [
            f"FAILED: {METRICS[metric].lower()} fell by more than {options.fail_above:g} points."
            for metric in result["regressions"]
        ]
        print_lines(lines)
    return int(comparison["regressed"])
