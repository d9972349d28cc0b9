"""Commands that find what a prompt leaves open, and fix it."""

from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import onesense
from onesense.cli import flags
from onesense.cli.terminal import note, print_blocks, print_json, show
from onesense.core.errors import OnesenseError


def add_commands(commands: flags.Commands) -> None:
    detection, models = [*flags.DETECTION, flags.VOCABULARY], [*flags.LM, *flags.RUNTIME]
    prompt = flags.Flag("prompt", metavar="PROMPT")
    seed = flags.Flag("--seed", type=int, default=0, help="of the expansion (default: 0)")

    detect = flags.add_command(commands, "detect", _detect, "Find what a prompt leaves open.")
    add = detect.add_mutually_exclusive_group(required=True).add_argument
    add("prompt", nargs="?", metavar="PROMPT")
    add("--file", metavar="F", help="a prompt per line, or a 'prompt' column")
    flags.add(detect, flags.JSON_LINES, *detection, *models)

    fix = flags.add_command(commands, "fix", _fix, "Print what the guard would send for a prompt.")
    add = fix.add_argument
    add("--negative-prompt", metavar="TEXT", help="yours, which the rivals are added to")
    add("--no-steer", action="store_true", help="leave the negative prompt alone")
    flags.add(fix, flags.JSON, seed, flags.TEMPLATE, *detection, prompt, *models)

    clarify = flags.add_command(commands, "clarify", _clarify, "Ask you, and print the new prompt.")
    clarify.add_argument(
        "--join",
        choices=("replace", "concatenate", "paraphrase", "rewrite"),
        help="put each answer in place (the default), append it, or have a model reword the whole",
    )
    flags.add(clarify, *flags.CLARIFYING, *detection, prompt, *models)

    about = "Rewrite a prompt's scene concretely."
    flags.add_command(commands, "expand", _expand, about, seed, flags.TEMPLATE, prompt, *models)


def _detect(options: Namespace) -> int:
    from onesense.core.tables import read_list

    detection, runtime = flags.call(onesense.Detection, options), flags.runtime_from(options)
    if detection.detector != "lm" and (detection.lm or detection.lm_url):
        raise OnesenseError("--lm and --lm-url go with --detector lm.")
    if options.file is None:
        findings = onesense.examine(options.prompt, detection, runtime)
        show(options, findings.as_json(), *_described(findings))
        return 0
    code, rows = 0, read_list(Path(options.file), "prompt")
    read = onesense.examine_many((row["prompt"] for row in rows), detection, runtime)
    for row, found in zip(rows, read, strict=True):
        if isinstance(found, OnesenseError):  # One unreadable line must not cost the others.
            code, prompt = 2, row["prompt"]
            note(f"onesense: error: {row.place}: {found}")
            unknown = dict.fromkeys(("ambiguities", "risks", "senses", "unwanted"))
            show(options, {"prompt": prompt, **unknown, "error": str(found)}, prompt, "  Not read.")
        else:
            show(options, found.as_json(), *_described(found))
    return code


def _described(findings: "onesense.Findings") -> Iterator[str]:
    yield findings.prompt
    for found in findings.ambiguities:
        label = f"{found.kind} ({found.confidence:.2f})" if found.is_alarm else found.kind
        yield f'  {label}, "{found.span}": {found.question}'
        yield from (f"    - {reading.phrase}" for reading in found.readings)
    yield from (f"  risk: {risk}" for risk in findings.risks)
    if not (findings.ambiguities or findings.risks):
        yield "  No ambiguity found."
    for word in findings.senses:
        if word.meant and word.worth_judging:
            yield f'  "{word.span}" is {word.meant.phrase} ({word.chances[word.meant.id]:.0%})'
    yield from (f"  unwanted: {each.thing}" for each in findings.unwanted)


def _fix(options: Namespace) -> None:
    fixed = flags.call(onesense.fix, options, steer=not options.no_steer, **_detection(options))
    if options.json:
        print_json(fixed.as_json())
        return
    print(fixed.prompt)
    if fixed.negative_prompt:
        print(f"Negative prompt: {fixed.negative_prompt}")
    report = [f"Changed: {change}." for change in fixed.changes]
    report += [f"Left open: {ambiguity.question}" for ambiguity in fixed.unresolved]
    note(*[*report, *fixed.notes] or ["Nothing to fix."])


def _clarify(options: Namespace) -> None:
    print(flags.call(onesense.clarify, options, **_detection(options)))


def _expand(options: Namespace) -> None:
    print_blocks(*flags.call(onesense.expand, options).split("\n"))


def _detection(options: Namespace) -> dict[str, object]:
    """The detection holds the vocabulary. Here --lm may be meant for rewriting alone."""
    detection = flags.call(onesense.Detection, options)
    if detection.detector != "lm":
        detection = replace(detection, lm=None, lm_url=None, lm_quantize=None, lm_fields=None)
    return {"detection": detection, "vocabulary": None}
