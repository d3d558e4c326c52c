"""A dataset's row: its lock, its counters and its place in ingest's changes."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, select, update
from sqlalchemy.dialects.postgresql import insert

from rankloop.ingest.v1.access_pb2 import Access
from rankloop.ingest.v1.feed_pb2 import Position
from rankloop_common.database import Database
from rankloop_review.tables import Query, datasets

_READ = select(datasets).where(datasets.c.uid == bindparam("uid"))
_LOCK = _READ.with_for_update(key_share=True)


@dataclass(frozen=True)
class Dataset:
    uid: str
    project_uid: str
    head_sequence: int
    head_uid: str
    pruned_through: int
    head_moves: int
    rereading: bool
    unreviewed: int
    skipped: int
    promoted: int
    text_bytes: int
    pairs: int
    pairs_added: int

    @property
    def head(self) -> Position:
        return Position(sequence=self.head_sequence, uid=self.head_uid)


def read(db: Database, access: Access) -> Dataset:
    with db.autocommit() as connection:
        return _row(connection, _READ, access)


@contextmanager
def locked(db: Database, access: Access) -> Iterator[tuple[Connection, Dataset]]:
    """A transaction that is the dataset's only writer. No RPC may be made inside it."""
    with db.begin() as tx:
        yield tx, _row(tx, _LOCK, access)


def count(tx: Connection, dataset: Dataset, **changes: int) -> None:
    """Adds to the counters."""
    sums = {name: datasets.c[name] + change for name, change in changes.items() if change}
    if sums:
        tx.execute(update(datasets).where(datasets.c.uid == dataset.uid).values(sums))


def _row(connection: Connection, query: Query, access: Access) -> Dataset:
    """Datasets are made in ingest, so a row is added on first use."""
    while not (row := connection.execute(query, {"uid": access.dataset_uid}).first()):
        new = insert(datasets).values(uid=access.dataset_uid, project_uid=access.project_uid)
        connection.execute(new.on_conflict_do_nothing())
    return Dataset(*row)
