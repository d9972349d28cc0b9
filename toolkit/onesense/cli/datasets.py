"""Commands that build datasets, and that upload to the Hub."""

import os
import shlex
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import onesense
from onesense.cli import flags
from onesense.cli.terminal import note, show
from onesense.core.errors import OnesenseError


def add_commands(commands: flags.Commands) -> None:
    dataset = commands.add_parser("dataset", help="Build a dataset, or review what it withholds.")
    actions = dataset.add_subparsers(metavar="ACTION", required=True)
    about = "Write a folder that datasets.load_dataset opens."
    build = flags.add_command(actions, "build", _build, about)
    add = build.add_argument
    add("sources", nargs="+", metavar="SOURCE", help="homonyms, russian, names, tab, or a run")
    add("--out", required=True, metavar="DIR")
    flags.add(build, flags.SENSES)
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
    _add_publish(commands)


def _build(options: Namespace) -> None:
    from onesense.benchmarks import BENCHMARKS
    from onesense.datasets.schema import WITHHELD_BECAUSE

    if options.screen == "none":
        raise onesense.OnesenseError("A dataset's images are always screened. See --no-images.")
    contents = flags.call(onesense.build_dataset, options, images=not options.no_images)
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
    note(*lines)


def _withheld(options: Namespace) -> None:
    rows = onesense.review_withheld(options.dataset, options.runs, page=options.page)
    for row in rows:
        why = row["withheld"] + (f" ({row['withheld_for']})" if row["withheld_for"] else "")
        what = f"{row['case']}, {row['model']}, {row['strategy']}, seed {row['seed']}"
        show(options, row, f"{why}: {what}: {row['path'] or 'no file in these runs'}")
    page = f" Open {options.page} to see them." if options.page and rows else ""
    note(f"Withheld images: {len(rows):,}.{page}")


def _add_publish(commands: flags.Commands) -> None:
    about = "Upload a built dataset, results or a Space to the Hub."
    parser = flags.add_command(commands, "publish", _publish, about)
    add = parser.add_argument
    add("folder", metavar="DIR", help="from dataset build, submit or --export, or in spaces/")
    target = parser.add_mutually_exclusive_group(required=True)
    target.add_argument("--repo", metavar="ID", help="owner/name; created if it does not exist")
    target.add_argument("--stage", metavar="OUT", help="write a Space's files here instead")
    add("--dry-run", action="store_true", help="list files, sizes and deletions; needs no token")
    add("--public", action="store_true", help="without it, a new repository is private")
    add(
        "--gated",
        nargs="?",
        const="manual",
        choices=("manual", "auto", "off"),
        help="readers of a dataset ask for access, which you grant (the default) or is automatic",
    )
    add("--overwrite", action="store_true", help="replace an edited card, or others' files")
    add(
        "--history",
        choices=("erase", "keep"),
        help="a dataset's earlier versions; asked for where they hold an image now withheld",
    )
    flags.add(parser, flags.JSON)
    add = parser.add_argument_group("Gradio Space").add_argument
    add("--hardware", metavar="KIND", help="such as zero-a10g or l4x1; most kinds are billed")
    add("--variable", action="append", default=[], metavar="NAME=VALUE", help="repeatable")
    add(
        "--secret",
        action="append",
        default=[],
        metavar="NAME[=FROM]",
        help="copied from your environment variable FROM, or else NAME; repeatable",
    )


def _publish(options: Namespace) -> None:
    if options.stage is not None:
        _stage(options)
        return
    variables, secrets = dict(map(_variable, options.variable)), dict(map(_secret, options.secret))
    settings = flags.call(onesense.RepoSettings, options, variables=variables, secrets=secrets)
    publication = flags.call(onesense.publish, options, settings=settings)
    show(options, asdict(publication), *_describe(publication, settings))


def _stage(options: Namespace) -> None:
    for_space = ("hardware", "variable", "secret")
    for name in ("dry_run", "public", "gated", "overwrite", "history", *for_space):
        if getattr(options, name):
            raise OnesenseError(f"--{name.replace('_', '-')} goes with --repo, not with --stage.")
    onesense.stage_space(options.folder, options.stage)
    advice = f"Staged in {options.stage}. There: pip install -r requirements.txt; python app.py"
    show(options, {"staged": options.stage}, advice)


def _variable(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise OnesenseError("Write --variable as NAME=VALUE.")
    return name, value


def _secret(text: str) -> tuple[str, str]:
    """Values stay off the command line, which others can list. One typed there is not echoed."""
    name, _, source = text.partition("=")
    if not (value := os.environ.get(source or name)):
        raise OnesenseError(
            "--secret takes NAME or NAME=FROM and reads the value from that environment variable,"
            " which is not set. Do not type the value itself."
        )
    return name, value


def _describe(done: "onesense.Publication", settings: "onesense.RepoSettings") -> Iterator[str]:
    from rich.filesize import decimal

    if done.dry_run:
        for action, files in (("upload", done.upload), ("unchanged", done.unchanged)):
            yield from (f"{action:9} {decimal(size):>10}  {name}" for name, size in files.items())
    yield from (f"{'delete' if done.dry_run else 'deleted':20}  {name}" for name in done.delete)
    changed = [f"hardware {settings.hardware}"] if settings.hardware else []
    changed += [f"variable {name}={value}" for name, value in settings.variables.items()]
    changed += [f"secret {name}" for name in settings.secrets]
    yield from (f"{'set':20}  {setting}" for setting in changed)
    yield (
        f"Files {'to upload' if done.dry_run else 'uploaded'}: {len(done.upload):,}"
        f" ({decimal(sum(done.upload.values()))}). Unchanged: {len(done.unchanged):,}."
        f" {'To delete' if done.dry_run else 'Deleted'}: {len(done.delete):,}."
    )
    access = "private" if done.private else "public"
    if done.gated:
        access += f", gated with {done.gated} approval"
    yield f"{done.url} ({done.kind}; {access})"
    if done.unseen:
        yield f"{done.unseen} If it exists, its unchanged files and deletions are not shown."
    if done.dry_run:
        yield "This was a dry run. Nothing was sent."
