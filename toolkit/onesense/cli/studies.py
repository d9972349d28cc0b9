"""The command that runs one of the papers' experiments."""

import shutil
import sys
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import onesense
from onesense.cli import flags, runs
from onesense.cli.terminal import print_json
from onesense.core.errors import OnesenseError

if TYPE_CHECKING:
    from onesense.studies.sizes import RunSize


def add_commands(commands: flags.Commands) -> None:
    about = "Run one of the papers' experiments; resumable."
    parser = flags.add_command(commands, "study", _study, about)
    add = parser.add_argument
    add("study", metavar="NAME", help="duplication, expansion, russian, names or tab")
    flags.add(parser, flags.OUT)
    add("--small", action="store_true", help="a case or two, two seeds and small models")
    add("--estimate", action="store_true", help="print the size and stop")
    add("--json", action="store_true", help="print the report, or the estimate, as JSON")
    flags.add(parser, *flags.CHOICES)


def _study(options: Namespace) -> None:
    recipe = onesense.study(options.study, small=options.small)
    if not (options.out or options.estimate):
        raise OnesenseError("Name the run's folder with --out, or ask for the --estimate alone.")
    # Named here, so that a flag such as --quantize applies to each of the recipe's models.
    options.model = options.model or [model.name for model in recipe.model_choices]
    request = onesense.study(options.study, flags.request_from(options), small=options.small)
    process = flags.runtime_from(options).process
    if process.rank == 0:
        size = onesense.estimate(request)
        if options.estimate and options.json:
            print_json(asdict(size))
        else:
            lines = _describe(options, request, size, process.count)
            print(*lines, sep="\n", file=sys.stdout if options.estimate else sys.stderr)
    if not options.estimate:
        runs.run_and_report(request, options)


def _describe(
    options: Namespace, request: "onesense.Request", size: "RunSize", processes: int
) -> Iterator[str]:
    from rich.filesize import decimal

    from onesense.studies.sizes import ASSUMED_SIDE

    flagged = size.flagged_cases_left_out
    shared = f", for {size.rows:,} rows of the report" if size.rows != size.images else ""
    disk = f"about {decimal(size.image_bytes)} of images, and the models' weights"
    if options.out:
        out = Path(options.out).absolute()
        nearest = next(folder for folder in (out, *out.parents) if folder.exists())
        disk += f"; {decimal(shutil.disk_usage(nearest).free)} is free"
    if unknown := size.models_of_unknown_size:
        disk += f" ({ASSUMED_SIDE} px assumed for {', '.join(unknown)})"
    seconds = size.images / processes
    time = f"{seconds / 3600:,.1f} hours" if seconds >= 3600 else f"{seconds:,.0f} seconds"
    rows = {
        "Study": f"{options.study}, small setting" if options.small else options.study,
        "Models": ", ".join(size.models),
        "Strategies": ", ".join(size.strategies),
        "Expander": "expanded" in size.strategies and request.rewriting.lm,
        "Translator": request.benchmark == "russian" and request.rewriting.translator,
        "Cases": f"{size.cases:,}" + (f" ({flagged} flagged ones left out)" if flagged else ""),
        "Seeds": f"{size.seeds:,}",
        "Images": f"up to {size.images:,}{shared}",
        "Requests": size.requests and f"up to {size.requests:,}, which the server may bill for",
        "Disk": disk,
        "Time": f"{time} for each second that an image takes"
        + (f", over {processes} processes" if processes > 1 else ""),
    }
    yield from (f"{name:11} {value}" for name, value in rows.items() if value)
