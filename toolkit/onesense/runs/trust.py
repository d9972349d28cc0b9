"""A folder is data: its code runs and its addresses are contacted only if this user named them.

Whatever a user names is signed in the spec with a key that never leaves their home folder.
"""

import hmac
import os
import secrets
import shlex
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import NamedTemporaryFile

from onesense.core.errors import OnesenseError
from onesense.core.runtime import Runtime
from onesense.core.user_code import is_in_memory
from onesense.models.weights import Weights
from onesense.runs.identity import Part, code_of, parts
from onesense.runs.spec import Spec

# Where no key can be kept, what is named holds until the process ends.
_PASSING_KEY = secrets.token_bytes(32)


def reached_by(settings: object) -> list[str]:
    """The code that a part runs, or the addresses that it contacts."""
    if code := code_of(settings):
        return [] if is_in_memory(code.name) else [code.name]
    weights = settings if isinstance(settings, Weights) else getattr(settings, "weights", None)
    # A judge's settings may hold a further model.
    further = getattr(settings, "settings", {}).values()
    found = [str(model.get("url") or "") for model in further if isinstance(model, dict)]
    if weights:  # An Inference Endpoint is named by its address, and gets the Hub's token.
        found += [weights.url or "", weights.name * ("://" in weights.name)]
    return list(filter(None, found))


def signed(spec: Spec, named: Collection[str | None]) -> Spec:
    """`spec`, saying that this user has named those of its functions and addresses."""
    reached = (name for settings in parts(spec).values() for name in reached_by(settings))
    new = {_signature(name) for name in reached if name in named}
    return replace(spec, signatures=tuple(sorted({*spec.signatures, *new})))


def refuse_unnamed(spec: Spec, needed: Collection[Part], runtime: Runtime) -> None:
    unnamed = {
        (part, name): "run the code" if code_of(settings) else "send your data and key to"
        for part, settings in parts(spec).items()
        for name in reached_by(settings)
        if name not in runtime.trust and _signature(name) not in spec.signatures
    }
    for (part, name), risk in unnamed.items():
        if part in needed:
            # The others are listed too, so that one more try is enough.
            flags = dict.fromkeys(f"--trust {shlex.quote(other)}" for _, other in unnamed)
            raise OnesenseError(
                f"The stored {part} would {risk} {name!r}, and you have not named that for this"
                f" run on this machine. If you trust it, add: {' '.join(flags)}"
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
