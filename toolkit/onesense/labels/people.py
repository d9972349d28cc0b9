"""Accounts: inviting, signing in, blocking and reinstating."""

import hashlib
import hmac
import re
import secrets
from pathlib import Path
from sqlite3 import Connection, Row

from onesense.core.errors import OnesenseError, unknown
from onesense.labels import gold
from onesense.labels.database import transaction

ORGANISER = "organiser"
_NAME = re.compile(r"\w[\w.@-]{0,63}")


def invite(db: Connection, name: str, *, reset: bool = False) -> str:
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


def known_as(db: Connection, name: str) -> str:
    """The stored spelling of a name in any letter case. An exact match comes first."""
    names = [stored for (stored,) in db.execute("SELECT name FROM people")]
    alike = (stored for stored in names if stored.casefold() == name.strip().casefold())
    return (
        name if name in names else next(alike, ORGANISER if name.casefold() == ORGANISER else name)
    )


def password_hashes(db: Connection) -> dict[str, str | None]:
    return dict(db.execute("SELECT name, password_hash FROM people").fetchall())


def can_sign_in(db: Connection, name: str) -> bool:
    return password_hashes(db).get(name) is not None


def password_matches(folder: Path, name: str, password: str) -> bool:
    with transaction(folder, write=False) as db:
        stored = password_hashes(db).get(known_as(db, name)) or ":"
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
    if person_named(db, name)["organiser"]:
        raise OnesenseError("The organiser cannot be blocked.")
    db.execute(
        "UPDATE people SET block = ?, blocked_until = ? WHERE name = ?", (cause, until, name)
    )
    db.execute("DELETE FROM assignments WHERE person = ?", (name,))


def discard_answers(db: Connection, name: str) -> None:
    """They stay stored, and count again if the person is reinstated."""
    db.execute("UPDATE people SET discarded = 1 WHERE name = ?", (name,))


def reinstate(db: Connection, name: str) -> None:
    """Lift a block. Someone who failed the training or the exam takes it again."""
    # By the stage and not by the block's cause, which a later block replaces.
    stage = person_named(db, name)["stage"]
    if stage in ("training", "exam") and gold.passed(db, name, stage) is False:
        db.execute(
            "UPDATE answers SET purpose = 'failed_' || purpose WHERE person = ? AND purpose = ?",
            (name, stage),
        )
    db.execute(
        "UPDATE people SET block = NULL, blocked_until = NULL, discarded = 0 WHERE name = ?",
        (name,),
    )


def release_cleared(db: Connection) -> None:
    """Lift each block whose cause went when a gold answer or a pass mark changed."""
    query = "SELECT name, block FROM people WHERE block IN ('training', 'exam', 'honeypot')"
    last = "SELECT correct FROM answers WHERE person = ? AND purpose = 'honeypot' ORDER BY -number"
    for name, cause in db.execute(query).fetchall():
        if cause == "honeypot":
            cleared = any(correct for (correct,) in db.execute(last, (name,)).fetchmany(1))
        else:
            cleared = gold.passed(db, name, cause) is not False
        if cleared:
            db.execute("UPDATE people SET block = NULL WHERE name = ?", (name,))


def _hashed(password: str, salt: str) -> str:
    key = hashlib.scrypt(password.encode(), salt=salt.encode(), n=2**14, r=8, p=1, dklen=32)
    return f"{salt}:{key.hex()}"
