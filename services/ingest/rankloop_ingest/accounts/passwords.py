"""Hashes and checks passwords, and slows down guessing."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from sqlalchemy import Connection, delete, select, text, update

from rankloop_common.database import Database
from rankloop_common.errors import ResourceExhausted, Unauthenticated
from rankloop_ingest.access.secrets import new_secret
from rankloop_ingest.tables import accounts, sign_in_attempts

_HASHER = PasswordHasher()
# A hash takes 64 MiB and a core, and anyone can ask for one. Two run, and a few more may wait.
_RUNNING, _ADMITTED = threading.Semaphore(2), threading.Semaphore(12)

# A try counts as a failure before it is checked, so tries in parallel gain nothing.
_CLAIM_TRY = text("""
    INSERT INTO sign_in_attempts AS past VALUES (:slug, 1, now())
    ON CONFLICT (slug) DO UPDATE
    SET failures = past.failures + 1,
        retry_at = now() + interval '1 second'
                 * CASE WHEN past.failures < 4 THEN 0
                        ELSE least(2 ^ least(past.failures - 3, 6), 60) END
    WHERE past.failures < 5 OR past.retry_at <= now()
    RETURNING true
""")
_WAIT = text("""
    SELECT ceil(extract(epoch FROM retry_at - now()))::integer
    FROM sign_in_attempts WHERE slug = :slug
""")


@dataclass
class TooManyTries(ResourceExhausted):
    """There were too many tries to sign in. Wait, and try again."""

    code = "sign_in_rate_limited"
    retry_after_seconds: int


@contextmanager
def _turn() -> Iterator[None]:
    if not _ADMITTED.acquire(blocking=False):
        raise TooManyTries(1)
    try:
        with _RUNNING:
            yield
    finally:
        _ADMITTED.release()


def hash_password(password: str) -> str:
    with _turn():
        return _HASHER.hash(password)


@cache
def _decoy() -> str:
    """Checked when there is no hash, so that the time taken doesn't tell."""
    return _HASHER.hash(new_secret())


def check_password(db: Database, slug: str, password: str) -> str:
    """The uid of the account whose password this is."""
    with db.autocommit() as tx:
        if not tx.scalar(_CLAIM_TRY, {"slug": slug}):
            raise TooManyTries(max(1, tx.scalar(_WAIT, {"slug": slug}) or 1))
        account = tx.execute(select(accounts).where(accounts.c.slug == slug)).first()
    try:
        with _turn():
            _HASHER.verify((account and account.password_hash) or _decoy(), password)
    except VerificationError:
        raise Unauthenticated("The account or the password is wrong.") from None
    assert account is not None
    with db.autocommit() as tx:
        tx.execute(delete(sign_in_attempts).where(sign_in_attempts.c.slug == slug))
    return str(account.uid)


def set_password(tx: Connection, account_uid: str, password_hash: str) -> None:
    change = update(accounts).where(accounts.c.uid == account_uid)
    tx.execute(change.values(password_hash=password_hash))


def forget_old_tries(tx: Connection) -> None:
    tx.execute(text("DELETE FROM sign_in_attempts WHERE retry_at < now() - interval '1 hour'"))
