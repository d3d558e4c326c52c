"""Each collection's counter, and its bounded log of which objects changed."""

import secrets
from typing import NamedTuple

from sqlalchemy import Connection, select, text

from rankloop_ranking.names import not_found
from rankloop_ranking.tables import changes, collections

KEPT_IDS = 200_000

# The version counts objects, not writes, so that the log is bounded in bytes.
_RECORD = text("""
    WITH head AS (
        UPDATE collections SET version = version + :count, stamp = :stamp
        WHERE uid = :uid AND project_uid IS NOT NULL
        RETURNING uid, version, stamp, revision
    ), pruned AS (
        DELETE FROM changes
        WHERE collection_uid = :uid AND version < (SELECT version - :kept FROM head)
    ), logged AS (
        INSERT INTO changes SELECT uid, version, stamp, CAST(:ids AS text[]) FROM head
    )
    SELECT revision FROM head
""")


class Position(NamedTuple):
    """A change. After a restore a version can come again, but never with the same stamp."""

    version: int
    stamp: int


def record(tx: Connection, uid: str, collection_id: str, ids: list[str]) -> int:
    """Begins a write, and returns the collection's revision. It locks the collection, so the log's
    order is the order of commits."""
    values = {"uid": uid, "ids": ids, "count": len(ids), "stamp": secrets.randbits(63)}
    revision: int | None = tx.scalar(_RECORD, values | {"kept": KEPT_IDS})
    if revision is None:
        raise not_found("collections", collection_id)
    return revision


def head(tx: Connection, uid: str, collection_id: str) -> tuple[Position, int]:
    """The latest change, and the collection's revision."""
    statement = select(*collections.c["version", "stamp", "revision"]).where(
        collections.c.uid == uid, collections.c.project_uid.is_not(None)
    )
    if row := tx.execute(statement).first():
        return Position(row.version, row.stamp), row.revision
    raise not_found("collections", collection_id)


def since(tx: Connection, uid: str, position: Position) -> set[str] | None:
    """The ids that changed after `position`. None if the log no longer holds it: it was pruned, or
    the database was rewound."""
    statement = select(*changes.c["version", "stamp", "ids"]).where(
        changes.c.collection_uid == uid, changes.c.version >= position.version
    )
    rows = tx.execute(statement.order_by(changes.c.version)).all()
    if not rows or (rows[0].version, rows[0].stamp) != position:
        return None
    return {id for row in rows[1:] for id in row.ids}
