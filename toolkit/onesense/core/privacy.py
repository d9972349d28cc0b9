"""Keeping paths, server addresses and tokens out of text that is about to be published."""

import re
from pathlib import Path

NAME_CHARACTERS = 200

_ADDRESS = re.compile(
    r"\b[a-z][a-z0-9+.-]{0,20}://\S+|\b(?:localhost|\d{1,3}(?:\.\d{1,3}){3})(?::\d+)?(?:/\S*)?",
    re.IGNORECASE,
)
_HUB_ID = re.compile(r"\w[\w.:@-]{0,99}(/\w[\w.:@-]{0,99})?")
_TOKEN = re.compile(r"\b(?:hf_[A-Za-z0-9]{20,}|sk-[\w-]{20,})")
# A server often names its model by the folder it was loaded from. The last part is kept.
_FOLDERS = re.compile(r"(?<![^\s:=+(])(?:~|\.{1,2}|[A-Za-z]:)?[/\\](?=\S)(?:[^/\\]*[/\\](?=\S))*")


def public_name(name: str, *, is_local: bool = False) -> str:
    """A model's name, or `kind:name`, without the folder or server that it comes from."""
    if "://" in name:
        return "private endpoint"
    kind = re.sub(r"(?s)^([\w-]{2,}:)?.*", r"\1", name)
    model = name.removeprefix(kind)
    # A relative path looks like a Hub id.
    is_hub_id = _HUB_ID.fullmatch(model) and not is_local and not Path(model).exists()
    return public_text(kind + (model if is_hub_id else Path(model).name))


def public_text(text: str, limit: int = NAME_CHARACTERS) -> str:
    """One printable line of at most `limit` characters."""
    line = " ".join("".join(c if c.isprintable() else " " for c in text).split())
    line = _FOLDERS.sub("", _TOKEN.sub("[token]", _ADDRESS.sub("[address]", line))) or "[empty]"
    return line if len(line) <= limit else f"{line[: limit - 1]}…"
