"""The functions behind `onesense publish`."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from huggingface_hub.utils import validate_repo_id

from onesense.core.errors import OnesenseError, unknown
from onesense.core.hub_errors import HubBusyError, explained, require_token
from onesense.core.retries import Retries
from onesense.publishing.changes import Changes, changes_for, refuse_taken_name
from onesense.publishing.folders import payload_of
from onesense.publishing.payload import CARD, Payload, Remote
from onesense.publishing.repository import Repository
from onesense.publishing.settings import RepoSettings, check_settings
from onesense.publishing.spaces import write_space
from onesense.publishing.withheld import refuse_withheld_in_history


@dataclass(frozen=True, kw_only=True)
class Publication:
    """What was done, or in a dry run what would be. Files are listed with their bytes."""

    kind: str
    url: str
    dry_run: bool
    private: bool
    gated: str | None
    upload: dict[str, int]
    unchanged: dict[str, int]
    delete: list[str]
    # Why a dry run could not look into the repository, and so takes it to be new.
    unseen: str | None = None


def publish(
    folder: str | Path,
    repo: str,
    settings: RepoSettings | None = None,
    *,
    dry_run: bool = False,
    overwrite: bool = False,
    history: Literal["erase", "keep"] | None = None,
) -> Publication:
    """Bring `repo` up to date with a built dataset, a folder of results or a Space.

    `overwrite` allows replacing files that onesense did not publish, such as a card that was edited
    on the Hub. `history` says what becomes of a dataset's earlier versions. It is needed where they
    hold an image that is now withheld.
    """
    payload, settings = payload_of(Path(folder)), settings or RepoSettings()
    if history not in (None, "erase", "keep"):
        raise unknown("history", str(history), ("erase", "keep"))
    if history and payload.kind != "dataset":
        raise OnesenseError("--history is for a dataset that onesense built.")
    job = _Job(repo, payload, settings, overwrite, history)
    if dry_run:
        return job.rehearse()
    require_token("Publishing")
    # The client retries file transfers itself, but not creating, settings or commits.
    return Retries(3, lambda error: isinstance(error, HubBusyError))(job.carry_out)


def stage_space(folder: str | Path, out: str | Path) -> None:
    """Write into `out` the files that publishing the Space in `folder` would upload."""
    payload = payload_of(Path(folder))
    if payload.sdk != "gradio":
        raise OnesenseError(f"Only a Gradio Space is staged. Publish {folder} as it is.")
    if Path(out).resolve().is_relative_to(Path(folder).resolve()):
        raise OnesenseError(f"Stage the Space somewhere outside {folder}.")
    check_settings(RepoSettings(), payload)
    write_space(payload, Path(out))


class _Job:
    def __init__(
        self,
        repo: str,
        payload: Payload,
        settings: RepoSettings,
        overwrite: bool,
        history: str | None,
    ) -> None:
        self._repo, self._payload, self._settings = repo, payload, settings
        self._noun = "Space" if payload.sdk else "dataset"
        with explained(repo, self._noun):
            validate_repo_id(repo)
        if "/" not in repo:
            raise OnesenseError(f"Give --repo with its owner, as in your-name/{repo}.")
        check_settings(settings, payload)
        self._repository = Repository(repo, payload)
        self._may_replace, self._history = overwrite, history
        self._first_changes: Changes | None = None

    def rehearse(self) -> Publication:
        try:
            with explained(self._repo, self._noun):
                remote = self._repository.read()
            unseen = None if remote else f"The Hub has no {self._noun} {self._repo} that you see."
        except OnesenseError as error:
            remote, unseen = None, str(error)
        return self._publication(remote, self._changes(remote), dry_run=True, unseen=unseen)

    def carry_out(self) -> Publication:
        """Starts from what the repository holds, so it also continues any earlier try."""
        repository, settings = self._repository, self._settings
        with explained(self._repo, self._noun, writing=True):
            if not (remote := repository.read()):
                repository.create(settings)
                self._may_replace = True
                remote = self._read_existing()
            changes = self._changes(remote)
            self._first_changes = self._first_changes or changes
            repository.set_gate(settings, remote)  # Before there is anything to download.
            repository.set_up_space(settings)  # Before the build, which reads them.
            if changes.upload or changes.delete:
                repository.commit(changes, remote.commit)
                self._check_arrival()
            if self._history == "erase":
                repository.erase_history()
            if settings.public and remote.private:
                repository.make_public()
        return self._publication(remote, self._first_changes, dry_run=False)

    def _read_existing(self) -> Remote:
        if remote := self._repository.read():
            return remote
        raise OnesenseError(f"Your token may not read the {self._noun} {self._repo}.")

    def _changes(self, remote: Remote | None) -> Changes:
        changes = changes_for(self._payload, remote)
        if remote is None:
            return changes
        with explained(self._repo, self._noun):
            if not self._may_replace:
                refuse_taken_name(self._repo, self._payload, remote, changes)
                self._refuse_edited_card(remote, changes)
            if not self._history:
                download = partial(self._repository.download, remote)
                refuse_withheld_in_history(self._repo, self._payload, changes.delete, download)
        return changes

    def _refuse_edited_card(self, remote: Remote, changes: Changes) -> None:
        is_replaced = CARD in changes.upload and CARD in remote.files
        if is_replaced and (edit := self._repository.card_edit(remote)) is not None:
            raise OnesenseError(
                f"The card of {self._repo} was edited on the Hub ({edit[:80]!r}). Nothing was sent."
                f" Copy what you want to keep of {self._repository.url}/blob/main/{CARD} into your"
                f" own {CARD}, then add --overwrite."
            )

    def _check_arrival(self) -> None:
        """The client silently drops whatever the repository's .gitignore matches."""
        if missing := sorted(self._payload.files.keys() - self._read_existing().files.keys()):
            raise OnesenseError(
                f"{self._repo} did not take {missing[0]}. Check its .gitignore and publish again."
            )

    def _publication(
        self, remote: Remote | None, changes: Changes, *, dry_run: bool, unseen: str | None = None
    ) -> Publication:
        gated = self._settings.gated or (remote and remote.gated) or "off"
        return Publication(
            kind=self._payload.kind,
            url=self._repository.url,
            dry_run=dry_run,
            private=not self._settings.public and (remote is None or remote.private),
            gated=None if gated == "off" else gated,
            upload={name: content.size for name, content in changes.upload.items()},
            unchanged={name: content.size for name, content in changes.unchanged.items()},
            delete=changes.delete,
            unseen=unseen,
        )
