"""Telling what a folder holds, and picking the files of it that are published."""

import logging
from pathlib import Path

import yaml
from huggingface_hub import metadata_load

from onesense.core.errors import OnesenseError, one_line
from onesense.core.progress import progress
from onesense.datasets.layout import CARD, FORMAT_KEY, SHARD_PATH, listed_files
from onesense.publishing.payload import Card, Content, Payload, file_within
from onesense.publishing.spaces import space_payload

logger = logging.getLogger(__name__)
_RESULTS_CARD = Path(__file__).with_name("results_card.md")


def payload_of(folder: Path) -> Payload:
    if not folder.is_dir():
        raise OnesenseError(f"There is no folder at {folder}.")
    try:
        card = (metadata_load(folder / CARD) if (folder / CARD).is_file() else None) or {}
    except (ValueError, yaml.YAMLError) as error:
        cause = one_line(error, 300)
        raise OnesenseError(f"Cannot read the front matter of {folder / CARD}: {cause}") from error
    if FORMAT_KEY in card:
        return _dataset(folder, card)
    if card.get("sdk") == "static":
        return _static_leaderboard(folder, card)
    if card.get("sdk") == "gradio":
        return space_payload(folder, card)
    if (folder / "spec.json").is_file():
        raise OnesenseError(
            f"{folder} is a run, whose images are not screened. Publish what"
            f" `onesense dataset build {folder} --out DIR` or `onesense submit {folder}` writes."
        )
    return _results(folder)


def _dataset(folder: Path, card: Card) -> Payload:
    shards = sorted(set(listed_files(card)))
    if not shards or not all(map(SHARD_PATH.fullmatch, shards)):
        raise OnesenseError(
            f"The configs in {folder / CARD} do not list onesense's shards one by one."
            " Build the dataset again."
        )
    files = {name: file_within(folder, name) for name in (*shards, CARD)}
    for name in progress("Checking shards", shards, delay=2):
        if not _is_named_for(name, files[name].sha256):
            raise OnesenseError(f"{folder / name} is damaged. Build the dataset again.")
    return Payload(
        kind="dataset",
        files=files,
        is_earlier=lambda theirs, _: FORMAT_KEY in theirs,
        # Older versions of `push_to_hub` wrote names of this shape too, but not with this hash.
        is_ours=lambda file: file.lfs is not None and _is_named_for(file.path, file.lfs.sha256),
    )


def _is_named_for(name: str, sha256: str) -> bool:
    named = SHARD_PATH.fullmatch(name)
    return named is not None and sha256.startswith(named["hash"])


def _static_leaderboard(folder: Path, card: Card) -> Payload:
    from onesense.leaderboard.page import TITLE

    files = {name: file_within(folder, name) for name in ("index.html", CARD)}
    if f"<title>{TITLE}</title>".encode() not in files["index.html"].read():
        raise OnesenseError(f"{folder} was not written by `onesense leaderboard --export`.")
    return Payload(
        kind="static Space",
        files=files,
        is_earlier=lambda theirs, _: theirs.get("title") in (TITLE, card.get("title", TITLE)),
        sdk="static",
    )


def _results(folder: Path) -> Payload:
    from onesense.leaderboard.results import parse_submission
    from onesense.leaderboard.sources import read_file

    files = {}
    for path in sorted(folder.glob("[!.]*.[jJ][sS][oO][nN]")):
        try:
            file_within(folder, path.name)
            content = read_file(path)
            parse_submission(content)
        except OnesenseError as error:
            logger.warning("Left out %s: %s", path.name, error)
        else:
            files[f"results/{path.name}"] = Content(content)
    if not files:
        raise OnesenseError(
            f"{folder} holds nothing to publish. Give a folder from `onesense dataset build`,"
            " `onesense submit` or `onesense leaderboard --export`, or a Space such as"
            " spaces/leaderboard."
        )
    # Others' results arrive by pull request, so none is ever ours to delete.
    return Payload(
        kind="results",
        files=files,
        defaults={CARD: Content(_RESULTS_CARD)},
        is_earlier=lambda *_: True,
    )
