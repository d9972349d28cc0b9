"""Commands that make, fill and watch over runs."""

from argparse import Namespace
from dataclasses import replace
from typing import Final

import onesense
from onesense.cli import flags
from onesense.cli.reports import show_report
from onesense.cli.terminal import note, print_blocks, print_json, show, table
from onesense.core.errors import OnesenseError

_LINES_SHOWN = 10
_STATES: Final = ("done", "failed", "pending")


def add_commands(commands: flags.Commands) -> None:
    config = flags.Flag(
        "--config", metavar="FILE", help="these flags as YAML; the command line wins"
    )
    request, stage = [flags.OUT, config, *flags.RECIPE, *flags.CHOICES], [flags.RUN, *flags.STAGE]
    about = "Rewrite, draw, judge and report; resumable."
    add = flags.add_command(commands, "run", _run, about, *request).add_argument
    add(
        "--until-width",
        type=float,
        metavar="POINTS",
        help="stop once each rate's interval for these cases is this narrow; --seeds is then the"
        " most to draw (default: 0-49)",
    )
    add("--json", action="store_true", help="print the report as JSON")
    flags.add_command(commands, "plan", _plan, "Store a run's spec only.", *request)
    about = "Print the YAML file with which `run --config` repeats a run."
    flags.add_command(commands, "config", _config, about, flags.RUN)
    for name, about, own in (
        ("rewrite", "Write a run's missing prompts.", []),
        ("generate", "Draw a run's missing images.", flags.DRAWING),
        ("judge", "Score a run's images.", flags.JUDGE),
    ):
        flags.add_command(commands, name, _stage, about, *own, *stage).set_defaults(stage=name)

    importing = flags.add_command(commands, "import", _import, "Add images made elsewhere.")
    add = importing.add_argument
    add(
        "source",
        metavar="SOURCE",
        help="a folder of images with their prompts (in metadata, a .txt, an imagefolder's table or"
        " <model>/<word>/<seed>.png), a dataset, or a table with file, prompt and optionally"
        " model, seed, negative_prompt, word, question, readings, intended",
    )
    add("--out", required=True, metavar="RUN")
    flags.add(importing, flags.SENSES, flags.VOCABULARY)
    add("--label", help="the model of images that name none")
    add("--benchmark", metavar="B", help="the part to take of a dataset with several")

    about = "Show a run's progress and failures."
    flags.add_command(commands, "status", _status, about, flags.RUN, flags.JSON)
    verify = flags.add_command(
        commands, "verify", _verify, "Find damage and queue it to be redone."
    )
    verify.add_argument("--dry-run", action="store_true", help="only list the damage")
    flags.add(verify, flags.RUN, flags.JSON)
    verify.set_defaults(gives_verdict=True)


def _configured_request(options: Namespace) -> "onesense.Request":
    whole = {}
    if options.config:
        from onesense.cli.config_file import apply_config

        whole = apply_config(options.config, options)
    if not options.out:
        raise OnesenseError("Name the run's folder with --out.")
    return replace(flags.request_from(options), **whole)


def _run(options: Namespace) -> None:
    finish = run_and_report if options.until_width is None else _run_until_width
    finish(_configured_request(options), options)


def run_and_report(request: "onesense.Request", options: Namespace) -> None:
    runtime = flags.runtime_from(options)
    run, process = onesense.run(options.out, request, runtime), runtime.process
    # Processes do not wait for each other, so the report falls to whichever finishes last.
    if process.count == 1 or run.is_complete(judged=request.judges != []):
        show_report(options)
    else:
        place = f"process {process.rank + 1} of {process.count}"
        note(f"As {place}, this has done its share. The last to end reports.")


def _run_until_width(request: "onesense.Request", options: Namespace) -> None:
    from onesense.stats.metrics import METRICS

    runtime = flags.runtime_from(options)
    result = onesense.run_until_width(options.out, options.until_width, request, runtime)
    if runtime.process.rank:
        note(result["answer"])
    elif options.json:
        print_json({**onesense.write_report(options.out), "precision": result})
    else:
        show_report(options)
        title = "Rates in % for these cases alone, with 95% intervals that allow for stopping early"
        headers = ["Model", "Strategy", "Judge", "Metric", "Rate", "Interval"]
        rows = []
        for rate in result["rates"]:
            names = rate["model"], rate["strategy"], rate["judge"], METRICS[rate["metric"]]
            rows.append([*names, f"{rate['value']:.1f}", "{low:.1f}–{high:.1f}".format(**rate)])
        print_blocks(table(title, headers, rows, 4), "", result["answer"])


def _plan(options: Namespace) -> None:
    from onesense.runs.stages.drawing import announce_planned_requests

    request = _configured_request(options)
    run = onesense.plan(options.out, request, flags.runtime_from(options))
    note(f"{options.out} asks for {sum(1 for _ in run.rows()):,} images.")
    announce_planned_requests(run)


def _config(options: Namespace) -> None:
    print(onesense.config(options.run), end="")


def _stage(options: Namespace) -> None:
    flags.call(getattr(onesense, options.stage), options, options.run)


def _import(options: Namespace) -> None:
    run = flags.call(onesense.import_images, options, options.source, options.out)
    images = sum(row.path is not None for row in run.rows())
    note(f"The run holds {images:,} images. Next: onesense judge {options.out}")


def _status(options: Namespace) -> None:
    state, again = onesense.status(options.run), f"onesense run --out {options.run}"
    title = f"Last written: {state['last_written'] or 'never'}"
    rows = ([s["stage"], s["name"], *(f"{s[n]:,}" for n in _STATES)] for s in state["stages"])
    counts = table(title, ["Stage", "Of", *map(str.capitalize, _STATES)], rows, 2)
    failures = [f"{p['count']:,} failed at {p['stage']}: {p['cause']}" for p in state["problems"]]
    lines = _shortened(failures)
    if failures:
        lines.append(f"To try these again: {again} --retry-failed")
    lines.append("Nothing is pending." if state["complete"] else f"To go on: {again}")
    show(options, state, counts, "", *lines)


def _verify(options: Namespace) -> int:
    result = onesense.verify(options.run, repair=not options.dry_run)
    damage = result["damage"]
    lines = _shortened([f"{found['file']}: {found['cause']}" for found in damage])
    lines.append(f"Checked the records and {result['images']:,} images: {len(damage):,} faults.")
    commands = set() if options.dry_run else {found["redone_by"] for found in damage}
    if "import" in commands:
        lines.append("Imported images come back when you import their source again.")
    if commands:
        lines.append(f"To redo the lost work: onesense run --out {options.run}")
    show(options, result, *lines)
    return int(bool(damage))


def _shortened(lines: list[str]) -> list[str]:
    more = len(lines) - _LINES_SHOWN
    return [*lines[:_LINES_SHOWN], f"And {more:,} more; --json lists all."] if more > 0 else lines
