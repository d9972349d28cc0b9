"""The command that finds what prompts leave open, and the flags that choose a detector."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from onesense.cli import options as flags
from onesense.cli.terminal import print_json, print_lines
from onesense.core.errors import ModelUnavailableError, OnesenseError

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
        help="a small model that weighs what the rules propose (the default), the rules alone,"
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


def detection_from(options: Namespace) -> "Detection":
    from onesense.detection import Detection

    return flags.from_flags(Detection, options)


def _detect(options: Namespace) -> int:
    from onesense.core.tables import read_list
    from onesense.detection import examine

    detection, runtime = detection_from(options), flags.runtime_from(options)
    if detection.detector != "lm" and (detection.lm or detection.lm_url):
        raise OnesenseError("--lm and --lm-url go with --detector lm.")
    if options.file is None:
        _show(options, examine(options.prompt, detection, runtime))
        return 0
    refused = 0
    for row in read_list(Path(options.file), "prompt"):
        try:
            _show(options, examine(row["prompt"], detection, runtime))
        except ModelUnavailableError:
            raise
        except OnesenseError as error:  # One unreadable line must not cost the others.
            refused += 1
            print(f"onesense: error: {row.place}: {error}", file=sys.stderr)
            _show_unread(options, row["prompt"], error)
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
    lines += [
        f'  risk, "{risk.span}": means {risk.intended.phrase}; models may add {risk.rival.phrase}.'
        for risk in findings.risks
    ]
    print_lines(lines if lines[1:] else [*lines, "  No ambiguity found."])


def _show_unread(options: Namespace, prompt: str, error: OnesenseError) -> None:
    if options.json:
        print_json({"prompt": prompt, "ambiguities": None, "risks": None, "error": str(error)})
    else:
        print_lines([prompt, "  Not read."])
