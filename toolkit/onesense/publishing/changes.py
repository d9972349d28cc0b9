"""The difference between a payload and a repository."""

from dataclasses import dataclass

from onesense.core.errors import OnesenseError
from onesense.publishing.payload import CARD, Content, Payload, Remote

# The Hub starts a repository with some of these, each a few hundred bytes long.
_STARTER_FILES = (CARD, "index.html", "style.css")
_STARTER_BYTES = 1024


@dataclass(frozen=True)
class Changes:
    upload: dict[str, Content]
    unchanged: dict[str, Content]
    delete: list[str]


def changes_for(payload: Payload, remote: Remote | None) -> Changes:
    there = remote.files if remote else {}
    same = {
        name: content
        for name, content in payload.files.items()
        if name in there and content.equals(there[name])
    }
    upload = {name: content for name, content in payload.files.items() if name not in same}
    upload |= {name: content for name, content in payload.defaults.items() if name not in there}
    stale = [name for name in there if name not in payload.files and payload.is_ours(there[name])]
    return Changes(upload, same, sorted(stale))


def refuse_taken_name(repo: str, payload: Payload, remote: Remote, changes: Changes) -> None:
    replaced = sorted(changes.upload.keys() & remote.files.keys())
    if replaced and not payload.is_earlier(remote) and not _is_blank(payload, remote):
        raise OnesenseError(
            f"The name is taken: {repo} holds something other than a onesense {payload.kind}, and"
            f" publishing would replace its {', '.join(replaced[:3])}. Choose another name, or"
            " add --overwrite."
        )


def _is_blank(payload: Payload, remote: Remote) -> bool:
    """As the Hub made it, apart from what an interrupted first upload has added."""
    return all(
        name == ".gitattributes"
        or (name in _STARTER_FILES and file.size < _STARTER_BYTES)
        or payload.is_ours(file)
        for name, file in remote.files.items()
    )
