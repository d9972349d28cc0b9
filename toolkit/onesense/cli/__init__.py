"""The `onesense` command. It parses arguments, calls the public functions and prints."""

import argparse
import errno
import io
import logging
import os
import sys
from collections.abc import Sequence
from contextlib import redirect_stderr, redirect_stdout

from onesense.cli import (
    datasets,
    demo,
    judges,
    labels,
    leaderboard,
    prompts,
    questions,
    reports,
    runs,
    studies,
)
from onesense.cli.terminal import OutlivingItsReader, discard
from onesense.core.errors import OnesenseError

_GROUPS = (prompts, runs, studies, reports, questions, demo, leaderboard, judges, labels, datasets)
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_QUIET_LIBRARIES = {"TRANSFORMERS_VERBOSITY": "error", "DIFFUSERS_VERBOSITY": "error"}


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="onesense", description="Find, measure and fix ambiguity in text-to-image prompts."
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for group in _GROUPS:
        group.add_commands(commands)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Returns 0, or 1 for a failed check, 2 for bad input, 3 for no answer and 130 for Ctrl-C."""
    options = build_parser().parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):  # A terminal may lack a prompt's characters.
        sys.stdout.reconfigure(errors="backslashreplace")
    # A reader that leaves, as `head` does, must not end the work or change a verdict's exit code.
    out = OutlivingItsReader(sys.stdout) if "gives_verdict" in options else sys.stdout
    with redirect_stderr(OutlivingItsReader(sys.stderr)), redirect_stdout(out):  # type: ignore[type-var]
        return _carry_out(options)


def _carry_out(options: argparse.Namespace) -> int:
    _set_up_output()
    try:
        return options.handler(options) or 0
    except BrokenPipeError:  # As in `onesense export RUN | head`.
        discard(sys.stdout)
        return 2 if "gives_verdict" in options else 0
    except (OnesenseError, OSError) as error:
        is_full = isinstance(error, OSError) and error.errno in _NO_ROOM
        advice = ". Finished work is kept; make room and run the command again." * is_full
        print(f"onesense: error: {error}{advice}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("\nInterrupted. Finished work is kept; the same command goes on.", file=sys.stderr)
        return 130


def _set_up_output() -> None:
    for name, value in _QUIET_LIBRARIES.items():
        os.environ.setdefault(name, value)
    logger = logging.getLogger("onesense")
    logger.handlers = [logging.StreamHandler(sys.stderr)]
    logger.setLevel(logging.INFO)
