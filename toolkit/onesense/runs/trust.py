"""A folder is data: its code runs and its addresses are contacted only if this user named them.

Whatever a user names is signed in the spec with a key that never leaves their home folder.
"""

import hmac
import os
import secrets
import shlex
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import NamedTemporaryFile

from onesense.core.errors import OnesenseError
from onesense.core.runtime import Runtime
from onesense.core.user_code import FUNCTION, is_in_memory
from onesense.models.weights import Weights
from onesense.runs.identity import Part, code_of, parts
from onesense.runs.spec import Spec

# Where no key can be kept, what is named holds until the process ends.
_PASSING_KEY = secrets.token_bytes(32)


def reached_by(settings: object) -> str | None:
    """The code that a part runs, or the address that it contacts."""
    if code := code_of(settings):
        return None if is_in_memory(code.name) else code.name
    weights = settings if isinstance(settings, Weights) else getattr(settings, "weights", None)
    if not weights:
        return None
    # An Inference Endpoint is named by its address, and gets the Hub's token.
    return weights.name if "://" in weights.name else weights.url


def signed(spec: Spec, named: Iterable[str | None]) -> Spec:
    """`spec`, saying that this user has named those of its functions and addresses."""
    chosen = set(named) & set(map(reached_by, parts(spec).values()))
    new = {_signature(name) for name in chosen if name}
    return replace(spec, signatures=tuple(sorted({*spec.signatures, *new})))


def refuse_unnamed(spec: Spec, needed: Iterable[Part], runtime: Runtime) -> None:
    unnamed = {
        part: name
        for part, settings in parts(spec).items()
        if (name := reached_by(settings))
        and name not in runtime.trust
        and _signature(name) not in spec.signatures
    }
    for part in (part for part in needed if part in unnamed):
        is_code = code_of(parts(spec)[part]) or unnamed[part].startswith(f"{FUNCTION}:")
        risk = "run the code" if is_code else "send your data and API key to"
        # The others are listed too, so that one more try is enough.
        flags = " ".join(f"--trust {shlex.quote(name)}" for name in dict.fromkeys(unnamed.values()))
        raise OnesenseError(
            f"The stored {part} would {risk} {unnamed[part]!r}, and you have not named that for"
            f" this run on this machine. If you trust it, add: {flags}"
        )


def _signature(name: str) -> str:
    return hmac.new(_key(), name.encode(errors="replace"), "sha256").hexdigest()[:32]


def _key() -> bytes:
    with suppress(OSError, RuntimeError):  # There may be no home, or a read-only one.
        state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state")
        file = state / "onesense" / "key"
        if not file.exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            # Linked, so that processes that start together all get the first one's key.
            with NamedTemporaryFile(dir=file.parent, buffering=0) as draft:
                draft.write(secrets.token_bytes(32))
                with suppress(FileExistsError):
                    os.link(draft.name, file)
        return file.read_bytes() or _PASSING_KEY
    return _PASSING_KEY
