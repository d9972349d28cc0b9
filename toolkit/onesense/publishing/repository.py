"""Reading and writing one repository through huggingface_hub."""

import logging
from pathlib import Path
from tempfile import TemporaryDirectory

from huggingface_hub import (
    CommitOperationAdd,
    CommitOperationDelete,
    HfApi,
    RepoFile,
    SpaceHardware,
    errors,
)

from onesense.publishing.changes import Changes
from onesense.publishing.payload import CARD, Payload, Remote
from onesense.publishing.settings import RepoSettings

logger = logging.getLogger(__name__)

_TIMEOUT_SECONDS = 30
_HUBS_FIRST_COMMIT = "initial commit"
_FILES_PER_COMMIT = 50  # The Hub advises at most 100, since it gives a commit 60 seconds.


class Repository:
    def __init__(self, repo: str, payload: Payload) -> None:
        self._api, self._id, self._payload, self._type = HfApi(), repo, payload, payload.repo_type
        self.url = f"{self._api.endpoint}/{self._type}s/{repo}"
        self._title = f"Publish the {payload.kind} with onesense"

    def read(self) -> Remote | None:
        """None where there is no such repository, or none that the token may see."""
        try:
            info = self._api.repo_info(self._id, repo_type=self._type, timeout=_TIMEOUT_SECONDS)
        except errors.RepositoryNotFoundError:
            return None
        tree = self._api.list_repo_tree(
            self._id, repo_type=self._type, revision=info.sha, recursive=True
        )
        card = getattr(info, "card_data", None)
        return Remote(
            commit=info.sha,
            private=bool(info.private),
            gated=info.gated or False,
            card=card.to_dict() if card else {},
            files={entry.path: entry for entry in tree if isinstance(entry, RepoFile)},
        )

    def card_edit(self, remote: Remote) -> str | None:
        """The title of the commit that last changed the card, unless it is ours or the Hub's."""
        top = self._api.list_repo_tree(
            self._id, repo_type=self._type, revision=remote.commit, expand=True
        )
        last = next((entry.last_commit for entry in top if entry.path == CARD), None)
        if last and not last.title.startswith((self._title, _HUBS_FIRST_COMMIT)):
            return last.title
        return None

    def download(self, remote: Remote, name: str) -> bytes:
        with TemporaryDirectory() as cache:
            file = self._api.hf_hub_download(
                self._id, name, repo_type=self._type, revision=remote.commit, cache_dir=cache
            )
            return Path(file).read_bytes()

    def erase_history(self) -> None:
        logger.info("Erasing the earlier versions.")
        title = f"{self._title} (earlier versions erased)"
        self._api.super_squash_history(self._id, repo_type=self._type, commit_message=title)

    def create(self, settings: RepoSettings) -> None:
        logger.info("Creating %s, %s.", self.url, "public" if settings.public else "private")
        self._api.create_repo(
            self._id,
            repo_type=self._type,
            private=not settings.public,
            space_sdk=self._payload.sdk,
            # An account without a paid plan may create a Gradio Space on ZeroGPU only.
            space_hardware=SpaceHardware(settings.hardware) if settings.hardware else None,
        )

    def set_gate(self, settings: RepoSettings, remote: Remote) -> None:
        gated = False if settings.gated == "off" else settings.gated
        if gated is not None and gated != remote.gated:
            self._api.update_repo_settings(self._id, repo_type=self._type, gated=gated)

    def make_public(self) -> None:
        self._api.update_repo_settings(self._id, repo_type=self._type, private=False)

    def set_up_space(self, settings: RepoSettings) -> None:
        """Each change restarts a Space, so only what differs is sent. Secrets cannot be read."""
        stored = self._api.get_space_variables(self._id) if settings.variables else {}
        for name, value in settings.variables.items():
            if name not in stored or stored[name].value != value:
                self._api.add_space_variable(self._id, name, value)
        for name, value in settings.secrets.items():
            self._api.add_space_secret(self._id, name, value)
        if settings.hardware:
            runtime = self._api.get_space_runtime(self._id)
            if (runtime.requested_hardware or runtime.hardware) != settings.hardware:
                self._api.request_space_hardware(self._id, SpaceHardware(settings.hardware))

    def commit(self, changes: Changes, parent: str | None) -> None:
        """New files, then the card, then deletions, so that every commit's card has its shards.

        A Space goes in one commit, since each would start a build.
        """
        names = [*sorted(changes.upload, key=lambda name: name == CARD), *changes.delete]
        size = len(names) if self._payload.sdk else _FILES_PER_COMMIT
        for start in range(0, len(names), size or 1):
            part = names[start : start + size]
            progress = f"files {start + 1} to {start + len(part)} of {len(names)}"
            logger.info("Sending %s.", progress)
            parent = self._api.create_commit(
                self._id,
                [
                    CommitOperationAdd(name, changes.upload[name].source)
                    if name in changes.upload
                    else CommitOperationDelete(name, is_folder=False)
                    for name in part
                ],
                repo_type=self._type,
                commit_message=f"{self._title} ({progress})",
                parent_commit=parent,
            ).oid
