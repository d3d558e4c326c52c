"""Writes and reads accounts and their keys."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection, delete, func, select, update
from sqlalchemy.dialects.postgresql import insert

from rankloop_common.errors import AlreadyExists, NotFound
from rankloop_ingest.access.secrets import hash_of
from rankloop_ingest.projects.store import Rows, create_project
from rankloop_ingest.tables import accounts, credentials, projects

OPERATOR = "operator"
_LIVE_KEY = (credentials.c.kind == "key") & credentials.c.expires_at.is_(None)


class KeyNotFound(NotFound):
    """You have no such key."""

    code = "key_not_found"


def create_account(tx: Connection, slug: str, **values: object) -> str:
    new = insert(accounts).values(slug=slug, **values).on_conflict_do_nothing()
    uid: str | None = tx.scalar(new.returning(accounts.c.uid))
    if uid is None:
        raise AlreadyExists("An account has that slug.")
    return uid


def ensure_operator(tx: Connection, default_limits: Mapping[str, int]) -> str:
    """The operator's account, which the first start creates, with a project `default`."""
    try:
        uid = create_account(tx, OPERATOR, operator=True)
    except AlreadyExists:
        return operator_uid(tx)
    create_project(tx, uid, "default", default_limits)
    return uid


def operator_uid(tx: Connection) -> str:
    return str(tx.execute(select(accounts.c.uid).where(accounts.c.operator)).scalar_one())


def add_key(tx: Connection, account_uid: str, key: str, name: str, **values: object) -> Any:
    """The new row; None for a key that was added before, even if it has been revoked since."""
    new = insert(credentials).values(
        kind="key",
        hash=hash_of("key", key),
        account_uid=account_uid,
        name=name.encode(),
        prefix=key[:8],
        **values,
    )
    return tx.execute(new.on_conflict_do_nothing().returning(credentials)).first()


def keys_of(account_uid: str) -> Rows:
    keys = select(credentials, projects.c.slug.label("project_slug"))
    keys = keys.outerjoin(projects, projects.c.uid == credentials.c.project_uid)
    return keys.where(credentials.c.account_uid == account_uid, _LIVE_KEY)


def revoke_key(tx: Connection, account_uid: str, key_id: int) -> None:
    this = credentials.c.id == key_id, credentials.c.account_uid == account_uid, _LIVE_KEY
    # This waits for a link or session that is being made from the key, so that it is deleted too.
    if not tx.execute(update(credentials).where(*this).values(expires_at=func.now())).rowcount:
        raise KeyNotFound
    tx.execute(delete(credentials).where(credentials.c.from_key_id == key_id))
