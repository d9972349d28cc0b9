"""Commands for datasets."""

import shlex
import sys
from argparse import Namespace
from pathlib import Path

import onesense
from onesense.cli import options as flags
from onesense.cli.terminal import print_json, print_lines


def add_commands(commands: flags.Commands) -> None:
    dataset = commands.add_parser("dataset", help="Build a dataset, or review what it withholds.")
    actions = dataset.add_subparsers(metavar="ACTION", required=True)
    about = "Write a folder that datasets.load_dataset opens."
    add = flags.add_command(actions, "build", _build, about).add_argument
    add("sources", nargs="+", metavar="SOURCE", help="homonyms, russian, names, tab, or a run")
    add("--out", required=True, metavar="DIR")
    add("--senses", metavar="F", help="a sense inventory: your own file, or 1 for our first")
    add("--screen", metavar="ID", help="an image classifier (default: SigLIP zero-shot)")
    add(
        "--screen-for",
        action="append",
        default=[],
        metavar="CATEGORY",
        help="what to withhold, in place of the screen's own categories; repeatable",
    )
    add("--no-images", action="store_true", help="withhold every image; needs no screen")
    add("--pairs", action="store_true", help="preference pairs, in Pick-a-Pic's columns")
    add("--judge", metavar="J", help="decides pairs where people have not (default: the first)")
    add("--device", help="for the screen, such as cpu or cuda:1 (default: the best there is)")

    about = "List the images that a dataset withholds, with their files in your runs."
    add = flags.add_command(actions, "withheld", _withheld, about).add_argument
    add("dataset", metavar="DIR")
    add("runs", nargs="+", metavar="RUN", help="the runs that it was built from")
    add("--page", metavar="F", help="also write an HTML page that shows them")
    add("--json", action="store_true", help="print JSON Lines")


def _build(options: Namespace) -> None:
    from onesense.benchmarks import BENCHMARKS
    from onesense.datasets.schema import WITHHELD_BECAUSE

    if options.screen == "none":
        raise onesense.OnesenseError("A dataset's images are always screened. See --no-images.")
    contents = onesense.build_dataset(
        options.sources,
        options.out,
        senses=options.senses,
        screen=options.screen,
        screen_for=options.screen_for,
        images=not options.no_images,
        pairs=options.pairs,
        judge=options.judge,
        runtime=flags.runtime_from(options),
    )
    lines = ["Rows: " + ", ".join(f"{name} {rows:,}" for name, rows in contents.rows.items()) + "."]
    for split, words in contents.pairs.items():
        lines.append(f"Pairs in {split}: {words.total():,}. Words: {len(words):,}.")
    if contents.pairs:
        lines.append(f"Decided by {', or else by '.join(contents.deciding_judges)}.")
    if contents.failed or contents.pending:
        lines.append(f"Without a row: {contents.failed:,} failed, {contents.pending:,} not made.")
    lines += [f"Withheld {n:,}: {WITHHELD_BECAUSE[why]}." for why, n in contents.withheld.items()]
    if contents.withheld and not options.no_images:
        folders = shlex.join([options.out, *(s for s in options.sources if s not in BENCHMARKS)])
        lines.append(f"To review them: onesense dataset withheld {folders} --page withheld.html")
    # In full: load_dataset refuses ".", and takes a name such as "parquet" for a file format.
    lines.append(f"Open it with datasets.load_dataset({str(Path(options.out).resolve())!r}).")
    print(*lines, sep="\n", file=sys.stderr)


def _withheld(options: Namespace) -> None:
    rows = onesense.review_withheld(options.dataset, options.runs, page=options.page)
    for row in rows:
        if options.json:
            print_json(row)
        else:
            why = row["withheld"] + (f" ({row['withheld_for']})" if row["withheld_for"] else "")
            what = f"{row['case']}, {row['model']}, {row['strategy']}, seed {row['seed']}"
            print_lines([f"{why}: {what}: {row['path'] or 'no file in these runs'}"])
    page = f" Open {options.page} to see them." if options.page and rows else ""
    print(f"Withheld images: {len(rows):,}.{page}", file=sys.stderr)
