"""Accounts: inviting, signing in, blocking and reinstating."""

import hashlib
import hmac
import re
import secrets
from pathlib import Path
from sqlite3 import Connection, Row

from onesense.core.errors import OnesenseError, unknown
from onesense.labels.database import transaction

ORGANISER = "organiser"
_NAME = re.compile(r"\w[\w.@-]{0,63}")


def invite(db: Connection, name: str, *, reset: bool = False) -> str:
    """Returns a new password, which only its hash outlives."""
    if not _NAME.fullmatch(name):
        raise OnesenseError(f"The name {name!r} must be 1 to 64 letters, digits or . _ @ -")
    if can_sign_in(db, name) and not reset:
        raise OnesenseError(
            f"{name} is already invited. `onesense labels invite --reset` gives a new password."
        )
    password = "-".join(secrets.token_hex(3) for _ in range(4))
    db.execute(
        "INSERT INTO people (name, password_hash, organiser) VALUES (?, ?, ?)"
        " ON CONFLICT DO UPDATE SET password_hash = excluded.password_hash,"
        " organiser = excluded.organiser",
        (name, _hashed(password, secrets.token_hex(16)), name == ORGANISER),
    )
    return password


def can_sign_in(db: Connection, name: str) -> bool:
    return _stored_hash(db, name) is not None


def password_matches(folder: Path, name: str, password: str) -> bool:
    with transaction(folder, write=False) as db:
        stored = _stored_hash(db, name) or ":"
    return hmac.compare_digest(stored, _hashed(password.strip(), stored.partition(":")[0]))


def person_named(db: Connection, name: str) -> Row:
    person: Row | None = db.execute("SELECT * FROM people WHERE name = ?", (name,)).fetchone()
    if person is None:
        raise unknown("annotator", name, [row[0] for row in db.execute("SELECT name FROM people")])
    return person


def is_blocked(person: Row, now: float) -> bool:
    until = person["blocked_until"]
    return person["block"] is not None and (until is None or now < until)


def block(db: Connection, name: str, cause: str, until: float | None = None) -> None:
    person_named(db, name)
    db.execute(
        "UPDATE people SET block = ?, blocked_until = ? WHERE name = ?", (cause, until, name)
    )
    db.execute("DELETE FROM assignments WHERE person = ?", (name,))


def discard_answers(db: Connection, name: str) -> None:
    """They stay stored, and count again if the person is reinstated."""
    db.execute("UPDATE people SET discarded = 1 WHERE name = ?", (name,))


def reinstate(db: Connection, name: str) -> None:
    """Lift a block. Someone who failed the training or the exam takes it again."""
    if (cause := person_named(db, name)["block"]) in ("training", "exam"):
        db.execute("DELETE FROM answers WHERE person = ? AND purpose = ?", (name, cause))
    db.execute(
        "UPDATE people SET block = NULL, blocked_until = NULL, discarded = 0 WHERE name = ?",
        (name,),
    )


def _stored_hash(db: Connection, name: str) -> str | None:
    found = db.execute("SELECT password_hash FROM people WHERE name = ?", (name,)).fetchone()
    return found[0] if found else None


def _hashed(password: str, salt: str) -> str:
    key = hashlib.scrypt(password.encode(), salt=salt.encode(), n=2**14, r=8, p=1, dklen=32)
    return f"{salt}:{key.hex()}"
