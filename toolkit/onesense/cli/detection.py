"""The command that finds what prompts leave open."""

import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

import onesense
from onesense.cli import options as flags
from onesense.cli.terminal import print_json, print_lines
from onesense.core.errors import OnesenseError


def add_commands(commands: flags.Commands) -> None:
    detect = flags.add_command(commands, "detect", _detect, "Find what a prompt leaves open.")
    given = detect.add_mutually_exclusive_group(required=True)
    given.add_argument("prompt", nargs="?", metavar="PROMPT")
    given.add_argument("--file", metavar="F", help="a prompt per line, or a 'prompt' column")
    detect.add_argument("--json", action="store_true", help="print JSON Lines")


def _detect(options: Namespace) -> int:
    from onesense.core.tables import read_list

    if options.file is None:
        _show(options, _findings(options.prompt))
        return 0
    refused = 0
    for row in read_list(Path(options.file), "prompt"):
        try:
            findings = _findings(row["prompt"])
        except OnesenseError as error:  # One unreadable line must not cost the others.
            refused += 1
            print(f"onesense: error: {row.place}: {error}", file=sys.stderr)
            findings = {"prompt": row["prompt"], "ambiguities": None, "error": str(error)}
        _show(options, findings)
    return 2 if refused else 0


def _findings(prompt: str) -> dict[str, Any]:
    return {"prompt": prompt, "ambiguities": [found.as_json() for found in onesense.detect(prompt)]}


def _show(options: Namespace, findings: dict[str, Any]) -> None:
    if options.json:
        print_json(findings)
        return
    lines = [findings["prompt"]]
    for found in findings["ambiguities"] or ():
        lines.append(f'  {found["kind"]}, "{found["span"]}": {found["question"]}')
        lines += [f"    - {reading}" for reading in found["readings"]]
    print_lines(lines + (["  No ambiguity found."] if findings["ambiguities"] == [] else []))
