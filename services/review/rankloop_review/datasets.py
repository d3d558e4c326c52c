"""A dataset's row: its lock, its counters and its place in ingest's changes."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, fields

from sqlalchemy import Connection
from sqlalchemy.dialects.postgresql import insert

from rankloop.ingest.v1.access_pb2 import Access
from rankloop.ingest.v1.feed_pb2 import Position
from rankloop_common.database import Database
from rankloop_review.tables import datasets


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
    changes: Counter[str] = field(default_factory=Counter, init=False)
    """What `locked` is to add to the counters, at the end of its transaction."""

    @property
    def head(self) -> Position:
        return Position(sequence=self.head_sequence, uid=self.head_uid)


_COLUMNS = ", ".join(
    f"{each.name}::text" if each.type is str else each.name for each in fields(Dataset) if each.init
)
_READ = f"SELECT {_COLUMNS} FROM datasets WHERE uid = %(uid)s"
_LOCK = f"{_READ} FOR NO KEY UPDATE"
_COUNTERS = ("unreviewed", "skipped", "promoted", "text_bytes", "pairs", "pairs_added")
_SUMS = ", ".join(f"{name} = {name} + %({name})s::bigint" for name in _COUNTERS)
_COUNT = f"UPDATE datasets SET {_SUMS} WHERE uid = %(uid)s"


def read(db: Database, access: Access) -> Dataset:
    if rows := db.fetch(_READ, {"uid": access.dataset_uid}):
        return Dataset(*rows[0])
    with locked(db, access) as (_, dataset):
        return dataset


@contextmanager
def locked(db: Database, access: Access) -> Iterator[tuple[Connection, Dataset]]:
    """A transaction that is the dataset's only writer. No RPC may be made inside it."""
    this = {"uid": access.dataset_uid}
    with db.begin() as tx:
        # Datasets are made in ingest, so a row is added on first use.
        while not (row := tx.exec_driver_sql(_LOCK, this).first()):
            new = insert(datasets).values(**this, project_uid=access.project_uid)
            tx.execute(new.on_conflict_do_nothing())
        dataset = Dataset(*row)
        yield tx, dataset
        if any(dataset.changes.values()):
            tx.exec_driver_sql(_COUNT, this | {name: dataset.changes[name] for name in _COUNTERS})
