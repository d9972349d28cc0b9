"""The command that finds what prompts leave open, and the flags that choose a detector."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from onesense.cli import options as flags
from onesense.cli.terminal import print_json, print_lines
from onesense.core.errors import OnesenseError

if TYPE_CHECKING:
    from onesense.detection import Detection, Findings


def add_commands(commands: flags.Commands) -> None:
    detect = flags.add_command(commands, "detect", _detect, "Find what a prompt leaves open.")
    given = detect.add_mutually_exclusive_group(required=True)
    given.add_argument("prompt", nargs="?", metavar="PROMPT")
    given.add_argument("--file", metavar="F", help="a prompt per line, or a 'prompt' column")
    detect.add_argument("--json", action="store_true", help="print JSON Lines")
    add_detection_flags(detect)
    flags.add_language_model_flags(detect)
    flags.add_runtime_flags(detect)


def add_detection_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("detection").add_argument
    add(
        "--detector",
        choices=("model", "rules", "lm"),
        help="the rules with a text encoder (the default), the rules alone,"
        " or the chat model --lm, which reads any language",
    )
    add(
        "--min-confidence",
        type=float,
        metavar="P",
        help="report ambiguities from this confidence up, 0 to 1 (default: 0.5)",
    )
    add(
        "--kinds",
        type=flags.comma_list,
        metavar="K,K",
        help="any of lexical (with risks), structural and identity (default: all)",
    )
    add_vocabulary_flag(parser)


def add_vocabulary_flag(parser: ArgumentParser) -> None:
    about = "YAML with your own words, preferred senses and terms to keep"
    parser.add_argument("--vocabulary", metavar="FILE", help=about)


def detection_from(options: Namespace) -> "Detection":
    from onesense.detection import Detection

    return flags.from_flags(Detection, options)


def _detect(options: Namespace) -> int:
    from onesense.core.tables import read_list
    from onesense.detection import examine, examine_many

    detection, runtime = detection_from(options), flags.runtime_from(options)
    if detection.detector != "lm" and (detection.lm or detection.lm_url):
        raise OnesenseError("--lm and --lm-url go with --detector lm.")
    if options.file is None:
        _show(options, examine(options.prompt, detection, runtime))
        return 0
    refused, rows = 0, read_list(Path(options.file), "prompt")
    read = examine_many((row["prompt"] for row in rows), detection, runtime)
    for row, found in zip(rows, read, strict=True):
        if isinstance(found, OnesenseError):  # One unreadable line must not cost the others.
            refused += 1
            print(f"onesense: error: {row.place}: {found}", file=sys.stderr)
            _show_unread(options, row["prompt"], found)
        else:
            _show(options, found)
    return 2 if refused else 0


def _show(options: Namespace, findings: "Findings") -> None:
    if options.json:
        print_json(findings.as_json())
        return
    lines = [findings.prompt]
    for found in findings.ambiguities:
        label = f"{found.kind} ({found.confidence:.2f})" if found.is_alarm else found.kind
        lines.append(f'  {label}, "{found.span}": {found.question}')
        lines += [f"    - {reading.phrase}" for reading in found.readings]
    lines += [f"  risk: {risk}" for risk in findings.risks]
    lines += [] if lines[1:] else ["  No ambiguity found."]
    for word in (word for word in findings.senses if word.meant and word.worth_judging):
        assert word.meant
        lines.append(f'  "{word.span}" is {word.meant.phrase} ({word.chances[word.meant.id]:.0%})')
    lines += [f"  unwanted: {each.thing}" for each in findings.unwanted]
    print_lines(lines)


def _show_unread(options: Namespace, prompt: str, error: OnesenseError) -> None:
    if options.json:
        unknown = dict.fromkeys(("ambiguities", "risks", "senses", "unwanted"))
        print_json({"prompt": prompt, **unknown, "error": str(error)})
    else:
        print_lines([prompt, "  Not read."])
