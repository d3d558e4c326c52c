"""Starts and ends sessions, and the links that start one."""

from datetime import timedelta
from typing import Any

from google.protobuf.timestamp_pb2 import Timestamp
from sqlalchemy import Connection, delete, func, insert, select

from rankloop_common.errors import Unauthenticated
from rankloop_ingest.access.secrets import Kind, hash_of
from rankloop_ingest.tables import accounts, credentials

LIFETIME: dict[Kind, timedelta] = {"session": timedelta(days=14), "link": timedelta(hours=24)}
_UNEXPIRED = func.coalesce(credentials.c.expires_at > func.now(), True)


def issue(
    tx: Connection, kind: Kind, secrets: list[str], account_uid: str, from_key_id: int | None
) -> Timestamp:
    """Stores a session or a link, and gives the time when it ends."""
    if from_key_id is not None:
        key = select(credentials.c.id).where(credentials.c.id == from_key_id)
        key = key.where(credentials.c.expires_at.is_(None)).with_for_update(read=True)
        if not tx.execute(key).first():
            raise Unauthenticated
    new = insert(credentials).values(
        kind=kind,
        hash=hash_of(kind, *secrets),
        account_uid=account_uid,
        from_key_id=from_key_id,
        expires_at=func.now() + LIFETIME[kind],
    )
    expires_at = tx.execute(new.returning(credentials.c.expires_at)).scalar_one()
    return Timestamp(seconds=int(expires_at.timestamp()))


def key_behind(tx: Connection, presented: bytes) -> int | None:
    """The key that a credential is, or came from. A session by password has none."""
    found = tx.execute(select(credentials).where(credentials.c.hash == presented)).first()
    if found is None:
        raise Unauthenticated
    key_id: int | None = found.id if found.kind == "key" else found.from_key_id
    return key_id


def use_link(tx: Connection, token: str) -> Any:
    used = delete(credentials).where(credentials.c.hash == hash_of("link", token), _UNEXPIRED)
    link = tx.execute(used.returning(credentials)).first()
    if link is None:
        raise Unauthenticated("This sign-in link has been used, or has expired.")
    return link


def slug_of(tx: Connection, account_uid: str) -> str:
    return str(tx.scalar(select(accounts.c.slug).where(accounts.c.uid == account_uid)))


def end(tx: Connection, presented: bytes) -> None:
    this = credentials.c.hash == presented
    tx.execute(delete(credentials).where(this, credentials.c.kind == "session"))


def end_others(tx: Connection, account_uid: str, presented: bytes) -> None:
    others = credentials.c.account_uid == account_uid, credentials.c.hash != presented
    tx.execute(delete(credentials).where(*others, credentials.c.kind != "key"))


def forget_expired(tx: Connection) -> None:
    tx.execute(delete(credentials).where(credentials.c.kind != "key", ~_UNEXPIRED))
