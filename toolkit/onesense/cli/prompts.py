"""Commands for single prompts."""

from argparse import Namespace

import onesense
from onesense.cli import options as flags
from onesense.cli.terminal import print_lines


def add_commands(commands: flags.Commands) -> None:
    clarify = flags.add_command(commands, "clarify", _clarify, "Ask you, and print the new prompt.")
    clarify.add_argument(
        "--join", choices=("concatenate", "paraphrase", "rewrite"), default="concatenate"
    )
    flags.add_clarifier_flags(clarify)
    expand = flags.add_command(commands, "expand", _expand, "Print one scene for a prompt.")
    expand.add_argument("--seed", type=int, default=0)
    for parser in (clarify, expand):
        parser.add_argument("prompt", metavar="PROMPT")
        flags.add_language_model_flags(parser)
        flags.add_runtime_flags(parser)


def _clarify(options: Namespace) -> None:
    rewriting, runtime = flags.rewriting_from(options), flags.runtime_from(options)
    print(onesense.clarify(options.prompt, join=options.join, rewriting=rewriting, runtime=runtime))


def _expand(options: Namespace) -> None:
    rewriting, runtime = flags.rewriting_from(options), flags.runtime_from(options)
    print_lines([onesense.expand(options.prompt, options.seed, rewriting, runtime)])
