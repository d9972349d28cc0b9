"""Commands that fix a single prompt."""

import sys
from argparse import Namespace
from dataclasses import replace
from typing import TYPE_CHECKING

import onesense
from onesense.cli import options as flags
from onesense.cli.detection import add_detection_flags, detection_from
from onesense.cli.terminal import print_json, print_lines

if TYPE_CHECKING:
    from onesense.detection import Detection


def add_commands(commands: flags.Commands) -> None:
    fix = flags.add_command(commands, "fix", _fix, "Print what the guard would send for a prompt.")
    fix.add_argument(
        "--negative-prompt", metavar="TEXT", help="yours, which the rivals are added to"
    )
    fix.add_argument("--no-steer", action="store_true", help="leave the negative prompt alone")
    fix.add_argument("--json", action="store_true", help="print JSON")
    clarify = flags.add_command(commands, "clarify", _clarify, "Ask you, and print the new prompt.")
    clarify.add_argument(
        "--join",
        choices=("replace", "concatenate", "paraphrase", "rewrite"),
        default="replace",
        help="put each answer in place (the default), append it, or have a model reword the whole",
    )
    flags.add_clarifier_flags(clarify)
    expand = flags.add_command(commands, "expand", _expand, "Rewrite a prompt's scene concretely.")
    for parser in (fix, expand):
        parser.add_argument("--seed", type=int, default=0, help="of the expansion (default: 0)")
        flags.add_template_flag(parser)
    for parser in (fix, clarify):
        add_detection_flags(parser)
    for parser in (fix, clarify, expand):
        parser.add_argument("prompt", metavar="PROMPT")
        flags.add_language_model_flags(parser)
        flags.add_runtime_flags(parser)


def _fix(options: Namespace) -> None:
    from onesense.prompts.fixer import fix

    fixed = fix(
        options.prompt,
        options.negative_prompt,
        steer=not options.no_steer,
        seed=options.seed,
        detection=_detection(options),
        rewriting=flags.rewriting_from(options),
        runtime=flags.runtime_from(options),
    )
    if options.json:
        print_json(fixed.as_json())
        return
    print(fixed.prompt)
    if fixed.negative_prompt:
        print(f"Negative prompt: {fixed.negative_prompt}")
    report = [f"Changed: {change}." for change in fixed.changes]
    report += [f"Left open: {ambiguity.question}" for ambiguity in fixed.unresolved]
    print(*[*report, *fixed.notes] or ["Nothing to fix."], sep="\n", file=sys.stderr)


def _clarify(options: Namespace) -> None:
    clarified = onesense.clarify(
        options.prompt,
        join=options.join,
        detection=_detection(options),
        rewriting=flags.rewriting_from(options),
        runtime=flags.runtime_from(options),
    )
    print(clarified)


def _expand(options: Namespace) -> None:
    rewriting, runtime = flags.rewriting_from(options), flags.runtime_from(options)
    print_lines(onesense.expand(options.prompt, options.seed, rewriting, runtime).split("\n"))


def _detection(options: Namespace) -> "Detection":
    """Here --lm may be meant for rewriting alone."""
    detection = detection_from(options)
    if detection.detector == "lm":
        return detection
    return replace(detection, lm=None, lm_url=None, lm_quantize=None, lm_fields=None)
