"""Commands for human evaluation."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Collection
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

import onesense
from onesense.cli import flags
from onesense.cli.terminal import note, show, table
from onesense.labels.protocol import Protocol, flag

_OVERLAP_RULES = (
    "method",
    "min_overlap",
    "max_overlap",
    "agreement",
    "late_overlap",
    "late_agreement",
)
_RUN = flags.Flag("run", metavar="RUN", help="a run's folder")
_JSON = flags.Flag("--json", action="store_true", help="print the result as JSON")


def add_commands(commands: flags.Commands) -> None:
    about = "Serve the labelling app."
    _add_rule_flags(flags.add_command(commands, "annotate", _annotate, about, _RUN, *flags.SERVING))

    about = "Draw a sample for people to label."
    add = flags.add_command(commands, "audit", _audit, about, _RUN, _JSON).add_argument
    add("--size", type=int, metavar="N", help="images for each model and strategy (default: 200)")
    add("--judge", metavar="J", help="the judge to correct (default: the run's first)")
    add("--seed", type=int, metavar="N", help="chooses the sample (default: 0)")
    add("--out", metavar="DIR", help="also write tasks.csv and its images for an outside platform")

    labels = commands.add_parser("labels", help="Manage annotators and their labels.")
    add_action = partial(flags.add_command, labels.add_subparsers(metavar="ACTION", required=True))
    answers = flags.Flag("file", metavar="F", help="a table with worker, task and label")
    name = flags.Flag("name", metavar="NAME", help="the annotator")

    action = add_action("aggregate", _aggregate, "Turn answers into labels.", answers)
    action.add_argument("--json", action="store_true", help="print {task: label} as JSON")
    _add_rule_flags(action, _OVERLAP_RULES)
    about = "Add answers or gold answers from a table."
    action = add_action("import", _import, about, _RUN, _JSON, answers)
    action.add_argument("--gold", action="store_true", help="gold answers; F needs no worker")
    _add_rule_flags(action, (*_OVERLAP_RULES, "question_overlap"))
    add_action("export", _export, "Print labels as CSV.", _RUN).add_argument(
        "--what",
        choices=("answers", "labels", "gold"),
        default="answers",
        help="each answer with its annotator (the default), each task's label, or the gold",
    )
    add = add_action("tasks", _tasks, "Write open tasks for a platform.", _RUN).add_argument
    add("--out", required=True, metavar="DIR", help="for tasks.csv and its images")

    add = add_action("invite", _invite, "Make passwords for annotators.", _RUN, _JSON).add_argument
    add("names", nargs="+", metavar="NAME", help="letters, digits and . _ @ -, in any case")
    add("--reset", action="store_true", help="replace the password of someone already invited")
    add = add_action("block", _block, "Stop an annotator.", _RUN, name).add_argument
    add("--discard", action="store_true", help="and leave their answers out of the labels")
    add_action("unblock", _unblock, "Undo any block or failure.", _RUN, name)
    action = add_action("settle", _settle, "Label a disputed task.", _RUN)
    action.add_argument("task", metavar="TASK", help="an id from `labels status --json`")
    add = action.add_mutually_exclusive_group(required=True).add_argument
    add("label", nargs="?", metavar="LABEL", help="sense ids joined by |, none, yes or no")
    add("--undo", action="store_true", help="take the task's ruling back")
    add_action("status", _status, "Show progress and annotators.", _RUN, _JSON)
    _add_rule_flags(add_action("protocol", _protocol, "Show or change the rules.", _RUN, _JSON))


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
    show(options, result, *(f"{name}: {value}" for name, value in result.items()))


def _annotate(options: Namespace) -> None:
    from onesense.apps.annotate import annotate

    annotate(options.run, host=options.host, port=options.port, **_rules(options))


def _audit(options: Namespace) -> None:
    result, rows = flags.call(onesense.audit, options, options.run), []
    for part in result["strata"]:
        scores = "{:.3f}–{:.3f}".format(*part["scores"]) if part["scores"] else "unscored"
        figures = f"{part['images']:,}", f"{part['drawn']:,}", f"{part['probability']:.3f}"
        rows.append([part["model"], part["strategy"], scores, *figures])
    headers = ["Model", "Strategy", "Scores", "Images", "Drawn", "Probability"]
    advice = f"Label them with `onesense annotate {options.run}`, then see the report."
    show(options, result, table(f"Audit of {result['judge']}", headers, rows, 2), "", advice)
    if options.out:
        _tasks(options)


def _aggregate(options: Namespace) -> None:
    _show(options, onesense.aggregate_labels(options.file, **_rules(options)))


def _import(options: Namespace) -> None:
    from onesense.labels.exchange import import_gold, import_labels

    if options.gold:
        _show(options, {"gold": import_gold(options.run, options.file, **_rules(options))})
        return
    result = import_labels(options.run, options.file, **_rules(options))
    _show(options, result)
    if result["pending"]:
        note(
            "Pending tasks need more answers. To settle on those there are, add --method majority"
            " --min-overlap 1 --question-overlap 1."
        )


def _export(options: Namespace) -> None:
    from onesense.labels.exchange import export_labels

    sys.stdout.write(export_labels(options.run, options.what))


def _tasks(options: Namespace) -> None:
    from onesense.labels.exchange import write_tasks

    count = write_tasks(options.run, options.out)
    note(f"Wrote {count:,} tasks to {Path(options.out) / 'tasks.csv'}.")


def _invite(options: Namespace) -> None:
    from onesense.labels.commands import invite

    _show(options, invite(options.run, options.names, reset=options.reset))
    note("These passwords cannot be shown again.")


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
    rulings = ("Ruling on {task}: {label}".format(**ruling) for ruling in state["rulings"])
    people = [("Annotators", annotators_table(state))] if state["annotators"] else []
    show(options, state, *progress_lines(state), *rulings, *people)


def _protocol(options: Namespace) -> None:
    from onesense.labels.commands import set_protocol

    _show(options, set_protocol(options.run, **_rules(options)))
