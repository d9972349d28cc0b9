"""A repository's settings: who may see it, and what a Space runs on."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from huggingface_hub import SpaceHardware, get_token

from onesense.core.errors import OnesenseError, unknown
from onesense.publishing.payload import Payload

_GATES = ("auto", "manual", "off")
_NAME = re.compile(r"[A-Za-z]\w*", re.ASCII)
_SECRET_NAME = re.compile(r"(.*_)?(TOKEN|KEY|SECRET|PASSWORD)", re.IGNORECASE)
_TOKEN = re.compile(rb"\bhf_[A-Za-z0-9]{30,}")
_SHORTEST_SECRET = 8  # A shorter value would be found in any text by chance.


@dataclass(frozen=True, kw_only=True)
class RepoSettings:
    """Whatever is left out stays as the repository has it. A new repository is private.

    Args:
        public: Whether to make it public.
        gated: Whether readers of a dataset must ask for access, and how it is granted.
        hardware: What a Gradio Space runs on, such as "zero-a10g". Most kinds are billed.
        variables: Its environment variables, which visitors can read.
        secrets: Those that they cannot.
    """

    public: bool = False
    gated: Literal["auto", "manual", "off"] | None = None
    hardware: str | None = None
    variables: Mapping[str, str] = field(default_factory=dict)
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)


def check_settings(settings: RepoSettings, payload: Payload) -> None:
    if settings.gated and payload.sdk:
        raise OnesenseError("--gated is for datasets and results. A Space cannot be gated.")
    if settings.gated not in (None, *_GATES):
        raise unknown("gating", str(settings.gated), _GATES)
    if (settings.hardware or settings.variables or settings.secrets) and payload.sdk != "gradio":
        raise OnesenseError("--hardware, --variable and --secret are for a Gradio Space.")
    hardware = [kind.value for kind in SpaceHardware]
    if settings.hardware not in (None, *hardware):
        raise OnesenseError(
            f"Unknown hardware {settings.hardware!r}. Choose from: {', '.join(hardware)}."
        )
    names = [*settings.variables, *settings.secrets]
    if not all(_NAME.fullmatch(name) and not _TOKEN.match(name.encode()) for name in names):
        raise OnesenseError("The name of a variable or secret is a letter, then letters, _ or 0-9.")
    if len(set(names)) < len(names):
        raise OnesenseError("A variable and a secret cannot share a name.")
    _keep_tokens_secret(settings, payload)


def _keep_tokens_secret(settings: RepoSettings, payload: Payload) -> None:
    known = (get_token() or "", *settings.secrets.values())
    secrets = [secret.encode() for secret in known if len(secret) >= _SHORTEST_SECRET]

    def holds_token(text: bytes) -> bool:
        return bool(_TOKEN.search(text)) or any(secret in text for secret in secrets)

    for name, value in settings.variables.items():
        if _SECRET_NAME.fullmatch(name) or holds_token(value.encode(errors="replace")):
            raise OnesenseError(f"Visitors can read a variable. Give {name} with --secret instead.")
    for name, content in payload.files.items():
        if not name.endswith(".parquet") and holds_token(content.read()):
            raise OnesenseError(f"{name} holds a token or a secret, so nothing was published.")
