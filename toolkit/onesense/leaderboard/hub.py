"""The results dataset on the Hub: listing its files, and proposing a new one."""

from pathlib import Path

from huggingface_hub import HfApi

from onesense.core.hub_errors import explained, require_token

_TIMEOUT_SECONDS = 30


def list_dataset(repo: str) -> tuple[str | None, dict[str, int]]:
    """The current commit, and the size of each file in it."""
    with explained(repo):
        info = HfApi().dataset_info(repo, files_metadata=True, timeout=_TIMEOUT_SECONDS)
    return info.sha, {file.rfilename: file.size or 0 for file in info.siblings or []}


def download(repo: str, name: str, commit: str | None) -> Path:
    with explained(repo):
        return Path(str(HfApi().hf_hub_download(repo, name, repo_type="dataset", revision=commit)))


def open_pull_request(repo: str, name: str, content: bytes, title: str) -> str | None:
    """The pull request's address, or None where the dataset has this very file already."""
    require_token("A pull request")
    with explained(repo, writing=True):
        commit = HfApi().upload_file(
            path_or_fileobj=content,
            path_in_repo=f"results/{name}",
            repo_id=repo,
            repo_type="dataset",
            commit_message=title,
            create_pr=True,
        )
    return commit.pr_url
