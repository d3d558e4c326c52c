"""Deletes projects and datasets at once, and purges their events afterwards."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from rankloop_common.database import Database
from rankloop_common.errors import DatasetNotFound, ProjectNotFound
from rankloop_ingest.tables import datasets, deletions, events, projects, tombstones

_ROWS_A_STEP = 10_000


def delete_project(tx: Connection, uid: str) -> None:
    # The lock keeps a new dataset from slipping in unrecorded.
    this = projects.c.uid == uid
    if not tx.execute(select(projects.c.uid).where(this).with_for_update()).first():
        raise ProjectNotFound
    _delete_datasets(tx, datasets.c.project_uid == uid)
    tx.execute(delete(projects).where(this))
    tx.execute(insert(deletions).values(uid=uid, purged=True))


def delete_dataset(tx: Connection, uid: str) -> None:
    if not _delete_datasets(tx, datasets.c.uid == uid):
        raise DatasetNotFound


def _delete_datasets(tx: Connection, which: ColumnElement[bool]) -> Sequence[str]:
    uids = tx.scalars(delete(datasets).where(which).returning(datasets.c.uid)).all()
    if uids:
        tx.execute(insert(deletions), [{"uid": uid, "purged": False} for uid in uids])
    return uids


def find_deleted(tx: Connection, uids: list[str]) -> Sequence[str]:
    return tx.scalars(select(deletions.c.uid).where(deletions.c.uid.in_(uids))).all()


def purge(db: Database) -> None:
    """Removes what deleted datasets held, in short transactions."""
    with db.autocommit() as tx:
        for uid in tx.scalars(select(deletions.c.uid).where(~deletions.c.purged)).all():
            for table in (events, tombstones):
                held = table.c.dataset_uid == uid
                oldest = select(table.c.sequence).where(held).order_by(table.c.sequence).limit(1)
                step = table.c.sequence < oldest.scalar_subquery() + _ROWS_A_STEP
                while tx.execute(oldest).first():
                    tx.execute(delete(table).where(held, step))
            tx.execute(update(deletions).where(deletions.c.uid == uid).values(purged=True))
