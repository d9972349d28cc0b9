"""Reading and writing one repository through huggingface_hub."""

import logging
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from huggingface_hub import (
    CommitOperationAdd,
    CommitOperationDelete,
    HfApi,
    RepoFile,
    SpaceHardware,
)
from huggingface_hub.utils import RepositoryNotFoundError, validate_repo_id

from onesense.core.errors import OnesenseError
from onesense.core.hub_errors import explained
from onesense.datasets.layout import CARD
from onesense.publishing.payload import Card, Content, Payload
from onesense.publishing.settings import RepoSettings

logger = logging.getLogger(__name__)

_TIMEOUT_SECONDS = 30
_HUBS_FIRST_COMMIT = "initial commit"
_FILES_PER_COMMIT = 50  # The Hub advises at most 100, since it gives a commit 60 seconds.


class Repository:
    """Its attributes say what it held when it was last read. Until then it is as a new one."""

    def __init__(self, repo: str, payload: Payload) -> None:
        self._api, self.id, self._sdk = HfApi(), repo, payload.sdk
        self.noun = "Space" if payload.sdk else "dataset"
        self._type = self.noun.lower()
        self.url = f"{self._api.endpoint}/{self._type}s/{repo}"
        self._title = f"Publish the {payload.kind} with onesense"
        self.explained = partial(explained, repo, self.noun)
        with self.explained():
            validate_repo_id(repo)
        if "/" not in repo:
            raise OnesenseError(f"Give --repo with its owner, as in your-name/{repo}.")
        self.files: dict[str, RepoFile] = {}
        self.card: Card = {}
        self._commit: str | None = None
        self.private, self.gated, self.is_new = True, "off", False

    def read(self) -> bool:
        """False where there is no such repository, or none that the token may see."""
        try:
            info = self._api.repo_info(self.id, repo_type=self._type, timeout=_TIMEOUT_SECONDS)
        except RepositoryNotFoundError:
            return False
        tree = self._api.list_repo_tree(
            self.id, repo_type=self._type, revision=info.sha, recursive=True
        )
        self.files = {entry.path: entry for entry in tree if isinstance(entry, RepoFile)}
        self.card = card.to_dict() if (card := getattr(info, "card_data", None)) else {}
        self._commit, self.private, self.gated = info.sha, bool(info.private), info.gated or "off"
        return True

    def card_edit(self) -> str | None:
        """The title of the commit that last changed the card, unless it is ours or the Hub's."""
        top = self._api.list_repo_tree(
            self.id, repo_type=self._type, revision=self._commit, expand=True
        )
        last = next((entry.last_commit for entry in top if entry.path == CARD), None)
        if last and not last.title.startswith((self._title, _HUBS_FIRST_COMMIT)):
            return last.title
        return None

    def download(self, name: str) -> bytes:
        with TemporaryDirectory() as cache:
            file = self._api.hf_hub_download(
                self.id, name, repo_type=self._type, revision=self._commit, cache_dir=cache
            )
            return Path(file).read_bytes()

    def create(self, settings: RepoSettings) -> None:
        logger.info("Creating %s, %s.", self.url, "public" if settings.public else "private")
        self._api.create_repo(
            self.id,
            repo_type=self._type,
            private=not settings.public,
            space_sdk=self._sdk,
            # An account without a paid plan may create a Gradio Space on ZeroGPU only.
            space_hardware=SpaceHardware(settings.hardware) if settings.hardware else None,
        )
        self.is_new = True
        self._read_again()

    def set_up(self, settings: RepoSettings) -> None:
        """Each change restarts a Space, so only what differs is sent. Secrets cannot be read."""
        if settings.gated and settings.gated != self.gated:
            gated = False if settings.gated == "off" else settings.gated
            self._api.update_repo_settings(self.id, repo_type=self._type, gated=gated)
        stored = self._api.get_space_variables(self.id) if settings.variables else {}
        for name, value in settings.variables.items():
            if name not in stored or stored[name].value != value:
                self._api.add_space_variable(self.id, name, value)
        for name, value in settings.secrets.items():
            self._api.add_space_secret(self.id, name, value)
        if settings.hardware:
            runtime = self._api.get_space_runtime(self.id)
            if (runtime.requested_hardware or runtime.hardware) != settings.hardware:
                self._api.request_space_hardware(self.id, SpaceHardware(settings.hardware))

    def commit(self, upload: Mapping[str, Content], delete: Iterable[str]) -> None:
        """New files, then the card, then deletions, so that every commit's card has its shards.

        A Space goes in one commit, since each would start a build.
        """
        names = [*sorted(upload, key=lambda name: name == CARD), *delete]
        size = len(names) if self._sdk else _FILES_PER_COMMIT
        for start in range(0, len(names), size):
            part = names[start : start + size]
            progress = f"files {start + 1} to {start + len(part)} of {len(names)}"
            logger.info("Sending %s.", progress)
            self._commit = self._api.create_commit(
                self.id,
                [
                    CommitOperationAdd(name, upload[name].source)
                    if name in upload
                    else CommitOperationDelete(name, is_folder=False)
                    for name in part
                ],
                repo_type=self._type,
                commit_message=f"{self._title} ({progress})",
                parent_commit=self._commit,
            ).oid

    def check_arrival(self, names: Iterable[str]) -> None:
        """The client silently drops whatever the repository's .gitignore matches."""
        self._read_again()
        if missing := sorted(set(names) - self.files.keys()):
            raise OnesenseError(
                f"{self.id} did not take {missing[0]}. Check its .gitignore and publish again."
            )

    def erase_history(self) -> None:
        logger.info("Erasing the earlier versions.")
        title = f"{self._title} (earlier versions erased)"
        self._api.super_squash_history(self.id, repo_type=self._type, commit_message=title)

    def make_public(self) -> None:
        self._api.update_repo_settings(self.id, repo_type=self._type, private=False)

    def _read_again(self) -> None:
        if not self.read():
            raise OnesenseError(f"Your token may not read the {self.noun} {self.id}.")
