"""Deletes what review holds for projects and datasets that their owners have deleted."""

from sqlalchemy import any_, delete, func, select

from rankloop.ingest.v1.access_pb2 import Access
from rankloop_common.database import Database
from rankloop_review import datasets, tables
from rankloop_review.feed.peer import Feed

_DATASETS_A_CALL = 5000
_ROWS_A_TRANSACTION = 20_000


def purge_deleted(db: Database, feed: Feed) -> None:
    uid, project_uid = tables.datasets.c.uid, tables.datasets.c.project_uid
    query = first_page = select(uid, project_uid).order_by(uid).limit(_DATASETS_A_CALL)
    while True:
        with db.autocommit() as connection:
            held = connection.execute(query).all()
        if not held:
            return
        deleted = set(feed.find_deleted(list({each for row in held for each in row})))
        for row in held:
            if not deleted.isdisjoint(row):
                _purge(db, Access(dataset_uid=row.uid, project_uid=row.project_uid))
        query = first_page.where(uid > held[-1].uid)


def _purge(db: Database, access: Access) -> None:
    """The dataset's own row goes last, so that a purge that is cut short is taken up again."""
    for key in (tables.tags.c.name, tables.pairs.c.id, tables.events.c.uid):
        owned = key.table.c.dataset_uid == access.dataset_uid
        some = func.array(select(key).where(owned).limit(_ROWS_A_TRANSACTION).scalar_subquery())
        more = True
        while more:
            with datasets.locked(db, access) as (tx, _):
                more = tx.execute(delete(key.table).where(owned, key == any_(some))).rowcount > 0
    with db.begin() as tx:
        tx.execute(delete(tables.datasets).where(tables.datasets.c.uid == access.dataset_uid))
