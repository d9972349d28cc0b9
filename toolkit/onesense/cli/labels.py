"""Commands for human evaluation."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Collection
from dataclasses import fields
from pathlib import Path
from typing import Any

from onesense.cli import options as flags
from onesense.cli.terminal import print_json, print_lines, print_table
from onesense.labels.protocol import Protocol, flag

_OVERLAP_RULES = (
    "method",
    "min_overlap",
    "max_overlap",
    "agreement",
    "late_overlap",
    "late_agreement",
)


def add_commands(commands: flags.Commands) -> None:
    annotate = _on_run(commands, "annotate", _annotate, "Serve the labelling app.", as_json=False)
    flags.add_server_flags(annotate)
    _add_rule_flags(annotate)

    add = _on_run(commands, "audit", _audit, "Draw a sample for people to label.").add_argument
    add("--size", type=int, metavar="N", help="images for each model and strategy (default: 200)")
    add("--judge", metavar="J", help="the judge to correct (default: the run's first)")
    add("--seed", type=int, metavar="N", help="chooses the sample (default: 0)")
    add("--out", metavar="DIR", help="also write tasks.csv and its images for an outside platform")

    labels = commands.add_parser("labels", help="Manage annotators and their labels.")
    _add_actions(labels.add_subparsers(metavar="ACTION", required=True))


def _add_actions(actions: flags.Commands) -> None:
    action = flags.add_command(actions, "aggregate", _aggregate, "Turn answers into labels.")
    action.add_argument("file", metavar="F", help="a table with worker, task and label")
    action.add_argument("--json", action="store_true", help="print {task: label} as JSON")
    _add_rule_flags(action, _OVERLAP_RULES)

    action = _on_run(actions, "import", _import, "Add answers or gold answers from a table.")
    action.add_argument("file", metavar="F", help="a table with worker, task and label")
    action.add_argument("--gold", action="store_true", help="gold answers; F needs no worker")
    _add_rule_flags(action, (*_OVERLAP_RULES, "question_overlap"))

    action = _on_run(actions, "export", _export, "Print labels as CSV.", as_json=False)
    action.add_argument(
        "--what",
        choices=("answers", "labels", "gold"),
        default="answers",
        help="each answer with its annotator (the default), each task's label, or the gold",
    )
    action = _on_run(actions, "tasks", _tasks, "Write open tasks for a platform.", as_json=False)
    action.add_argument("--out", required=True, metavar="DIR", help="for tasks.csv and its images")

    add = _on_run(actions, "invite", _invite, "Make passwords for annotators.").add_argument
    add("names", nargs="+", metavar="NAME", help="letters, digits and . _ @ -, in any case")
    add("--reset", action="store_true", help="replace the password of someone already invited")
    add = _on_run(actions, "block", _block, "Stop an annotator.", as_json=False).add_argument
    add("name", metavar="NAME", help="the annotator")
    add("--discard", action="store_true", help="and leave their answers out of the labels")
    action = _on_run(actions, "unblock", _unblock, "Undo any block or failure.", as_json=False)
    action.add_argument("name", metavar="NAME", help="the annotator")
    action = _on_run(actions, "settle", _settle, "Label a disputed task.", as_json=False)
    action.add_argument("task", metavar="TASK", help="an id from `labels status --json`")
    add = action.add_mutually_exclusive_group(required=True).add_argument
    add("label", nargs="?", metavar="LABEL", help="sense ids joined by |, none, yes or no")
    add("--undo", action="store_true", help="take the task's ruling back")
    _on_run(actions, "status", _status, "Show progress and annotators.")
    _add_rule_flags(_on_run(actions, "protocol", _protocol, "Show or change the rules."))


def _on_run(
    commands: flags.Commands,
    name: str,
    handler: Callable[[Namespace], None],
    about: str,
    *,
    as_json: bool = True,
) -> ArgumentParser:
    parser = flags.add_command(commands, name, handler, about)
    parser.add_argument("run", metavar="RUN", help="a run's folder")
    if as_json:
        parser.add_argument("--json", action="store_true", help="print the result as JSON")
    return parser


def _add_rule_flags(parser: ArgumentParser, only: Collection[str] = ()) -> None:
    group = parser.add_argument_group("protocol")
    for rule in fields(Protocol):
        if rule.name in only or not only:
            choices = rule.metadata.get("choices")
            group.add_argument(
                flag(rule.name),
                type=type(rule.default),
                choices=choices,
                metavar=None if choices else "N",
                help=f"{rule.metadata['about']} (default: {rule.default})",
            )


def _rules(options: Namespace) -> dict[str, Any]:
    given = {rule.name: getattr(options, rule.name, None) for rule in fields(Protocol)}
    return {name: value for name, value in given.items() if value is not None}


def _show(options: Namespace, result: dict[str, Any]) -> None:
    if options.json:
        print_json(result)
    else:
        print_lines(f"{name}: {value}" for name, value in result.items())


def _annotate(options: Namespace) -> None:
    from onesense.apps.annotate import annotate

    annotate(options.run, host=options.host, port=options.port, **_rules(options))


def _audit(options: Namespace) -> None:
    from onesense.core.text_table import Cell, TextTable
    from onesense.labels.commands import audit

    result = audit(options.run, options.size, options.judge, options.seed)
    if options.json:
        print_json(result)
    else:
        rows = [
            [
                Cell(s["model"]),
                Cell(s["strategy"]),
                Cell("{:.3f}–{:.3f}".format(*s["scores"]) if s["scores"] else "unscored"),
                *(Cell(f"{count:,}") for count in (s["images"], s["drawn"])),
                Cell(f"{s['probability']:.3f}"),
            ]
            for s in result["strata"]
        ]
        headers = ["Model", "Strategy", "Scores", "Images", "Drawn", "Probability"]
        print_table(f"Audit of {result['judge']}", TextTable(headers, rows, 2))
        print_lines(
            ["", f"Label them with `onesense annotate {options.run}`, then see the report."]
        )
    if options.out:
        _tasks(options)


def _aggregate(options: Namespace) -> None:
    from onesense.labels.exchange import aggregate_labels

    _show(options, aggregate_labels(options.file, **_rules(options)))


def _import(options: Namespace) -> None:
    from onesense.labels.exchange import import_gold, import_labels

    if options.gold:
        _show(options, {"gold": import_gold(options.run, options.file, **_rules(options))})
        return
    result = import_labels(options.run, options.file, **_rules(options))
    _show(options, result)
    if result["pending"]:
        print(
            "Pending tasks need more answers. To settle on those there are, add --method majority"
            " --min-overlap 1 --question-overlap 1.",
            file=sys.stderr,
        )


def _export(options: Namespace) -> None:
    from onesense.labels.exchange import export_labels

    sys.stdout.write(export_labels(options.run, options.what))


def _tasks(options: Namespace) -> None:
    from onesense.labels.exchange import write_tasks

    count = write_tasks(options.run, options.out)
    print(f"Wrote {count:,} tasks to {Path(options.out) / 'tasks.csv'}.", file=sys.stderr)


def _invite(options: Namespace) -> None:
    from onesense.labels.commands import invite

    _show(options, invite(options.run, options.names, reset=options.reset))
    print("These passwords cannot be shown again.", file=sys.stderr)


def _block(options: Namespace) -> None:
    from onesense.labels.commands import block

    block(options.run, options.name, discard=options.discard)


def _unblock(options: Namespace) -> None:
    from onesense.labels.commands import unblock

    unblock(options.run, options.name)


def _settle(options: Namespace) -> None:
    from onesense.labels.commands import settle

    settle(options.run, options.task, options.label)


def _status(options: Namespace) -> None:
    from onesense.labels.commands import status
    from onesense.labels.progress import annotators_table, progress_lines

    state = status(options.run)
    if options.json:
        print_json(state)
        return
    print_lines(progress_lines(state))
    print_lines("Ruling on {task}: {label}".format(**ruling) for ruling in state["rulings"])
    if state["annotators"]:
        print_table("Annotators", annotators_table(state))


def _protocol(options: Namespace) -> None:
    from onesense.labels.commands import set_protocol

    _show(options, set_protocol(options.run, **_rules(options)))
