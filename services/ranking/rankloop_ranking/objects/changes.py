"""Each collection's counter, and its bounded log of which objects changed."""

import secrets
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select, text

from rankloop_ranking.names import not_found
from rankloop_ranking.tables import changes, collections

KEPT_IDS = 200_000
MOST_IDS = 100_000_000
"""The log grows to this for an index in OpenSearch that is behind, which is slow to rebuild."""

# The version counts objects, not writes, so that the log is bounded in bytes.
_RECORD = text("""
    WITH head AS (
        UPDATE collections SET version = version + :count, stamp = :stamp
        WHERE uid = :uid AND project_uid IS NOT NULL
        RETURNING uid, version, stamp, revision
    ), pruned AS (
        DELETE FROM changes WHERE collection_uid = :uid AND version < (
            SELECT greatest(version - :most, least(version - :kept, (
                SELECT min(version) FROM cluster_indexes
                WHERE collection_uid = :uid AND role IS NOT NULL AND NOT lost
            ))) FROM head
        )
    ), logged AS (
        INSERT INTO changes SELECT uid, version, stamp, CAST(:ids AS text[]) FROM head
    )
    SELECT revision FROM head
""")
# Built once, since a search that follows a write waits for both.
_HEAD = select(*collections.c["version", "stamp", "revision"]).where(
    collections.c.uid == bindparam("uid"), collections.c.project_uid.is_not(None)
)
_BETWEEN = (
    select(*changes.c["version", "stamp", "ids"])
    .where(changes.c.collection_uid == bindparam("uid"))
    .where(changes.c.version.between(bindparam("first"), bindparam("last")))
    .order_by(changes.c.version)
)


class Position(NamedTuple):
    """A change. After a restore a version can come again, but never with the same stamp."""

    version: int
    stamp: int


class Run(NamedTuple):
    """Some changes in a row."""

    ids: set[str]
    end: Position


def record(tx: Connection, uid: str, collection_id: str, ids: list[str]) -> int:
    """Begins a write, and returns the collection's revision. It locks the collection, so the log's
    order is the order of commits."""
    values = {"uid": uid, "ids": ids, "count": len(ids), "stamp": secrets.randbits(63)}
    revision: int | None = tx.scalar(_RECORD, values | {"kept": KEPT_IDS, "most": MOST_IDS})
    if revision is None:
        raise not_found("collections", collection_id)
    return revision


def head(tx: Connection, uid: str, collection_id: str) -> tuple[Position, int]:
    """The latest change, and the collection's revision."""
    if row := tx.execute(_HEAD, {"uid": uid}).first():
        return Position(row.version, row.stamp), row.revision
    raise not_found("collections", collection_id)


def after(connection: Connection, uid: str, position: Position, limit: int) -> Run | None:
    """The next changes, of at most `limit` ids, which must be a write's worth at least. None if
    the log doesn't hold `position`: it was pruned, or the database was rewound."""
    versions = {"first": position.version, "last": position.version + limit}
    rows = connection.execute(_BETWEEN, {"uid": uid, **versions}).all()
    if not rows or (rows[0].version, rows[0].stamp) != position:
        return None
    end = Position(rows[-1].version, rows[-1].stamp)
    return Run({id for row in rows[1:] for id in row.ids}, end)


def holds(connection: Connection, uid: str, position: Position) -> bool:
    return after(connection, uid, position, 0) is not None
