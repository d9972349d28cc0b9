"""The functions behind `onesense publish`."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from onesense.core.errors import OnesenseError, unknown
from onesense.core.hub_errors import HubBusyError, require_token
from onesense.core.retries import Retries
from onesense.publishing.folders import payload_of
from onesense.publishing.payload import Payload
from onesense.publishing.refusals import refuse_replacing, refuse_withheld_in_history
from onesense.publishing.repository import Repository
from onesense.publishing.settings import RepoSettings, check_settings
from onesense.publishing.spaces import write_space


@dataclass(frozen=True, kw_only=True)
class Publication:
    """What was done, or in a dry run what would be. Files are listed with their bytes."""

    kind: str
    url: str
    dry_run: bool = False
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

    Args:
        folder: What `build_dataset`, `submit` or an export of the leaderboard wrote, or a Space.
        repo: Its id on the Hub, as owner/name. It is created if there is none.
        settings: Who may see it, and what a Space runs on.
        dry_run: Whether to send nothing, and only say what would change.
        overwrite: Allows replacing files that onesense did not publish, such as an edited card.
        history: What becomes of a dataset's earlier versions. It is needed where they hold an
            image that is now withheld.
    """
    payload, settings = payload_of(Path(folder)), settings or RepoSettings()
    if history not in (None, "erase", "keep"):
        raise unknown("history", str(history), ("erase", "keep"))
    if history and payload.kind != "dataset":
        raise OnesenseError("--history is for a dataset that onesense built.")
    repository, tries = Repository(repo, payload), list[Publication]()
    check_settings(settings, payload)

    def checked_plan() -> Publication:
        plan = _plan(repository, payload, settings)
        with repository.explained():
            if not (overwrite or repository.is_new):
                refuse_replacing(repository, payload, plan.upload)
            if plan.delete and not history:
                refuse_withheld_in_history(repository, payload, plan.delete)
        return plan

    def carry_out() -> Publication:
        """Starts from what the repository holds, so it also continues any earlier try."""
        with repository.explained(writing=True):
            if not repository.read():
                repository.create(settings)
            tries.append(plan := checked_plan())
            # Before there is anything to download, and before a build, which reads them.
            repository.set_up(settings)
            if plan.upload or plan.delete:
                files = payload.defaults | payload.files
                repository.commit({name: files[name] for name in plan.upload}, plan.delete)
                repository.check_arrival(payload.files)
            if history == "erase":
                repository.erase_history()
            if settings.public and repository.private:
                repository.make_public()
        return tries[0]

    if dry_run:
        try:
            with repository.explained():
                missing = f"The Hub has no {repository.noun} {repo} that you see."
                unseen = None if repository.read() else missing
        except OnesenseError as error:
            unseen = str(error)
        return replace(checked_plan(), dry_run=True, unseen=unseen)
    require_token("Publishing")
    # The client retries file transfers itself, but not creating, settings or commits.
    return Retries(3, lambda error: isinstance(error, HubBusyError))(carry_out)


def stage_space(folder: str | Path, out: str | Path) -> None:
    """Write the files that publishing a Gradio Space would upload.

    Args:
        folder: The Space.
        out: An empty folder, or one where it was staged before.
    """
    payload = payload_of(Path(folder))
    if payload.sdk != "gradio":
        raise OnesenseError(f"Only a Gradio Space is staged. Publish {folder} as it is.")
    if Path(out).resolve().is_relative_to(Path(folder).resolve()):
        raise OnesenseError(f"Stage the Space somewhere outside {folder}.")
    check_settings(RepoSettings(), payload)
    write_space(payload, Path(out))


def _plan(repository: Repository, payload: Payload, settings: RepoSettings) -> Publication:
    there, gated = repository.files, settings.gated or repository.gated
    same = {n: f.size for n, f in payload.files.items() if n in there and f.equals(there[n])}
    wanted = payload.files | {n: f for n, f in payload.defaults.items() if n not in there}
    return Publication(
        kind=payload.kind,
        url=repository.url,
        private=repository.private and not settings.public,
        gated=None if gated == "off" else gated,
        upload={name: file.size for name, file in wanted.items() if name not in same},
        unchanged=same,
        delete=sorted(n for n in there if n not in payload.files and payload.is_ours(there[n])),
    )
