"""Removes what was deleted, or is past its time, in steps that hold up no call."""

from sqlalchemy import delete, func, select, text

from rankloop_common.database import Database
from rankloop_common.ingest_peer import IngestPeer
from rankloop_ranking.operations.store import KEPT_FOR
from rankloop_ranking.tables import collections, operations, projects

_SOME_OBJECTS = text("""
    DELETE FROM objects WHERE ctid = ANY(ARRAY(
        SELECT ctid FROM objects WHERE collection_uid = :uid LIMIT 5000
    ))
""")


def purge_deleted_projects(db: Database, ingest: IngestPeer) -> None:
    """Their collections are left without a project, for `sweep`."""
    with db.autocommit() as connection:
        uids = connection.scalars(select(projects.c.uid)).all()
    for uid in ingest.find_deleted(uids):
        with db.autocommit() as connection:
            connection.execute(delete(projects).where(projects.c.uid == uid))


def sweep(db: Database) -> None:
    """Removes deleted collections with all that they hold, and old operations."""
    with db.autocommit() as connection:
        connection.execute(
            delete(operations).where(operations.c.create_time < func.now() - KEPT_FOR)
        )
    while _sweep_a_step(db):
        pass


def _sweep_a_step(db: Database) -> bool:
    deleted = select(collections.c.uid).where(collections.c.project_uid.is_(None)).limit(1)
    with db.begin() as tx:
        # The lock keeps two replicas off one collection, so "no rows" means that none are left.
        uid = tx.scalar(deleted.with_for_update(skip_locked=True))
        if uid and not tx.execute(_SOME_OBJECTS, {"uid": uid}).rowcount:
            tx.execute(delete(collections).where(collections.c.uid == uid))
        return uid is not None
