"""The command that uploads to the Hub."""

import os
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import asdict

import onesense
from onesense.cli import options as flags
from onesense.cli.terminal import print_json, print_lines
from onesense.core.errors import OnesenseError


def add_commands(commands: flags.Commands) -> None:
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
    add("--json", action="store_true", help="print JSON")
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
        return _stage(options)
    settings = onesense.RepoSettings(
        public=options.public,
        gated=options.gated,
        hardware=options.hardware,
        variables=dict(map(_variable, options.variable)),
        secrets=dict(map(_secret, options.secret)),
    )
    publication = onesense.publish(
        options.folder,
        options.repo,
        settings,
        dry_run=options.dry_run,
        overwrite=options.overwrite,
        history=options.history,
    )
    if options.json:
        return print_json(asdict(publication))
    return print_lines(_describe(publication, settings))


def _stage(options: Namespace) -> None:
    for_space = ("hardware", "variable", "secret")
    for name in ("dry_run", "public", "gated", "overwrite", "history", *for_space):
        if getattr(options, name):
            raise OnesenseError(f"--{name.replace('_', '-')} goes with --repo, not with --stage.")
    onesense.stage_space(options.folder, options.stage)
    if options.json:
        print_json({"staged": options.stage})
    else:
        print(f"Staged in {options.stage}. There: pip install -r requirements.txt; python app.py")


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
