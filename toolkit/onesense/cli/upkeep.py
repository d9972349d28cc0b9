"""Commands that watch over a long run."""

from argparse import Namespace
from typing import Final

import onesense
from onesense.cli import options as flags
from onesense.cli.terminal import print_json, print_lines, print_table

_LINES_SHOWN = 10
_STATES: Final = ("done", "failed", "pending")


def add_commands(commands: flags.Commands) -> None:
    status = flags.add_command(commands, "status", _status, "Show a run's progress and failures.")
    verify = flags.add_command(
        commands, "verify", _verify, "Find damage and queue it to be redone."
    )
    verify.set_defaults(gives_verdict=True)
    verify.add_argument("--dry-run", action="store_true", help="only list the damage")
    for parser in (status, verify):
        parser.add_argument("run", metavar="RUN")
        parser.add_argument("--json", action="store_true", help="print JSON")


def _status(options: Namespace) -> None:
    from onesense.core.text_table import Cell, TextTable

    state = onesense.status(options.run)
    if options.json:
        print_json(state)
        return
    rows = [
        [Cell(stage["stage"]), Cell(stage["name"]), *(Cell(f"{stage[s]:,}") for s in _STATES)]
        for stage in state["stages"]
    ]
    headers = ["Stage", "Of", *map(str.capitalize, _STATES)]
    print_table(f"Last written: {state['last_written'] or 'never'}", TextTable(headers, rows, 2))
    failures = [f"{p['count']:,} failed at {p['stage']}: {p['cause']}" for p in state["problems"]]
    lines = ["", *_shortened(failures)]
    if failures:
        lines.append(f"To try these again: onesense run --out {options.run} --retry-failed")
    lines.append(
        "Nothing is pending."
        if state["complete"]
        else f"To go on: onesense run --out {options.run}"
    )
    print_lines(lines)


def _verify(options: Namespace) -> int:
    result = onesense.verify(options.run, repair=not options.dry_run)
    damage = result["damage"]
    if options.json:
        print_json(result)
        return int(bool(damage))
    lines = _shortened([f"{found['file']}: {found['cause']}" for found in damage])
    lines.append(f"Checked the records and {result['images']:,} images: {len(damage):,} faults.")
    commands = set() if options.dry_run else {found["redone_by"] for found in damage}
    if "import" in commands:
        lines.append("Imported images come back when you import their source again.")
    if commands:
        lines.append(f"To redo the lost work: onesense run --out {options.run}")
    print_lines(lines)
    return int(bool(damage))


def _shortened(lines: list[str]) -> list[str]:
    more = len(lines) - _LINES_SHOWN
    return [*lines[:_LINES_SHOWN], f"And {more:,} more; --json lists all."] if more > 0 else lines
