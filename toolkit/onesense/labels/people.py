"""Accounts: inviting, signing in, blocking and reinstating."""

import hashlib
import hmac
import re
import secrets
from pathlib import Path
from sqlite3 import Row

from onesense.core.errors import OnesenseError, unknown
from onesense.labels import gold
from onesense.labels.database import Database, transaction

ORGANISER = "organiser"
_NAME = re.compile(r"\w[\w.@-]{0,63}")


def invite(db: Database, name: str, *, reset: bool = False) -> str:
    """Returns a new password, which only its hash outlives."""
    if not _NAME.fullmatch(name):
        raise OnesenseError(f"The name {name!r} must be 1 to 64 letters, digits or . _ @ -")
    name = known_as(db, name)
    if can_sign_in(db, name) and not reset:
        raise OnesenseError(
            f"{name} is already invited. For a new password, use the button beside that name in"
            " the app, or `onesense labels invite --reset`."
        )
    password = "-".join(secrets.token_hex(3) for _ in range(4))
    db.execute(
        "INSERT INTO people (name, password_hash, organiser) VALUES (?, ?, ?)"
        " ON CONFLICT DO UPDATE SET password_hash = excluded.password_hash,"
        " organiser = excluded.organiser",
        (name, _hashed(password, secrets.token_hex(16)), name == ORGANISER),
    )
    return password


def known_as(db: Database, name: str) -> str:
    """The stored spelling of a name in any letter case. An exact match comes first."""
    names = db.column("SELECT name FROM people")
    alike = (stored for stored in names if stored.casefold() == name.strip().casefold())
    new = ORGANISER if name.casefold() == ORGANISER else name
    return name if name in names else next(alike, new)


def password_hashes(db: Database) -> dict[str, str | None]:
    return db.mapping("SELECT name, password_hash FROM people")


def can_sign_in(db: Database, name: str) -> bool:
    return password_hashes(db).get(name) is not None


def password_matches(folder: Path, name: str, password: str) -> bool:
    with transaction(folder, write=False) as db:
        stored = password_hashes(db).get(known_as(db, name)) or ":"
    return hmac.compare_digest(stored, _hashed(password.strip(), stored.partition(":")[0]))


def person_named(db: Database, name: str) -> Row:
    if person := db.row("SELECT * FROM people WHERE name = ?", name):
        return person
    raise unknown("annotator", name, db.column("SELECT name FROM people"))


def is_blocked(person: Row, now: float) -> bool:
    until = person["blocked_until"]
    return person["block"] is not None and (until is None or now < until)


def block(db: Database, name: str, cause: str, until: float | None = None) -> None:
    if person_named(db, name)["organiser"]:
        raise OnesenseError("The organiser cannot be blocked.")
    query = "UPDATE people SET block = ?, blocked_until = ? WHERE name = ?"
    db.execute(query, (cause, until, name))
    unassign(db, name)


def unassign(db: Database, name: str) -> None:
    db.execute("DELETE FROM assignments WHERE person = ?", (name,))


def reinstate(db: Database, name: str) -> None:
    """Lift a block. Someone who failed the training or the exam takes it again."""
    # By the stage and not by the block's cause, which a later block replaces.
    stage = person_named(db, name)["stage"]
    if stage in ("training", "exam") and gold.passed(db, name, stage) is False:
        db.execute(
            "UPDATE answers SET purpose = 'failed_' || purpose WHERE person = ? AND purpose = ?",
            (name, stage),
        )
    query = "UPDATE people SET block = NULL, blocked_until = NULL, discarded = 0 WHERE name = ?"
    db.execute(query, (name,))


def release_cleared(db: Database) -> None:
    """Lift each block whose cause went when a gold answer or a pass mark changed."""
    query = "SELECT name, block FROM people WHERE block IN ('training', 'exam', 'honeypot')"
    last = "SELECT correct FROM answers WHERE person = ? AND purpose = 'honeypot' ORDER BY -number"
    for name, cause in db.mapping(query).items():
        is_honeypot = cause == "honeypot"
        if db.value(last, name) if is_honeypot else gold.passed(db, name, cause) is not False:
            db.execute("UPDATE people SET block = NULL WHERE name = ?", (name,))


def _hashed(password: str, salt: str) -> str:
    key = hashlib.scrypt(password.encode(), salt=salt.encode(), n=2**14, r=8, p=1, dklen=32)
    return f"{salt}:{key.hex()}"
