"""The rows that track each index in OpenSearch: what it is for, and how far it has got."""

import uuid
from datetime import timedelta
from typing import Literal, NamedTuple

from sqlalchemy import Connection, bindparam, delete, func, insert, literal, select, update

from rankloop_ranking.objects.changes import Position
from rankloop_ranking.tables import cluster_indexes, collections

Role = Literal["building", "serving"]

LEASE = timedelta(seconds=15)
GRACE = timedelta(minutes=2)
"""How long a replaced index stays, for the calls that have opened it."""

_c = cluster_indexes.c
_LAG = collections.c.version - _c.version
_IS_FOLLOWED = (_c.role == "serving") & ~_c.lost & collections.c.project_uid.is_not(None)
_SELECT = select(
    *_c["id", "collection_uid"], collections.c.id, *_c["role", "knn", "lost", "version", "stamp"]
).join(collections)
_READ = _SELECT.where(_c.id == bindparam("id"), collections.c.project_uid.is_not(None))


class Tracked(NamedTuple):
    id: str
    collection_uid: str
    collection_id: str
    role: Role | None
    knn: bool | None
    lost: bool
    version: int
    stamp: int

    @property
    def position(self) -> Position:
        return Position(self.version, self.stamp)

    def lacks(self, change: Position) -> bool:
        return self.version <= change.version and self.position != change


def add(tx: Connection, uid: str, role: Role, id: str | None = None) -> None:
    """An index that will take every change from now on. The collection's row must be locked."""
    values = {
        "id": literal(id or str(uuid.uuid4()), _c.id.type),
        "collection_uid": collections.c.uid,
        "role": literal(role),
        "lost": literal(False),
        "version": collections.c.version,
        "stamp": collections.c.stamp,
        "due": func.now(),
    }
    row = select(*values.values()).where(collections.c.uid == uid)
    tx.execute(insert(cluster_indexes).from_select(list(values), row))


def read(connection: Connection, id: str) -> Tracked | None:
    """None once its collection is deleted."""
    row = connection.execute(_READ, {"id": id}).first()
    return Tracked._make(row) if row else None


def note_created(connection: Connection, id: str, knn: bool) -> None:
    connection.execute(update(cluster_indexes).filter_by(id=id, knn=None).values(knn=knn))


def advance(connection: Connection, id: str, to: Position) -> None:
    statement = update(cluster_indexes).where(_c.id == id, _c.version < to.version)
    connection.execute(statement.values(to._asdict()))


def note_lost(tx: Connection, tracked: Tracked) -> Role | None:
    """Returns its role, unless it has advanced since it was read, or the loss is known."""
    same = update(cluster_indexes).filter_by(id=tracked.id, version=tracked.version, lost=False)
    role: Role | None = tx.scalar(same.values(lost=True).returning(_c.role))
    return role


def promote(tx: Connection, id: str) -> None:
    tx.execute(update(cluster_indexes).filter_by(id=id).values(role="serving", due=func.now()))


def retire(tx: Connection, uid: str, role: Role) -> None:
    statement = update(cluster_indexes).filter_by(collection_uid=uid, role=role)
    tx.execute(statement.values(role=None, due=func.now() + GRACE))


def lease_behind(tx: Connection) -> Tracked | None:
    """A serving index that lacks changes, which other replicas' chores then leave alone."""
    due = _SELECT.where(_IS_FOLLOWED, _LAG > 0, _c.due <= func.now()).order_by(_c.due).limit(1)
    if row := tx.execute(due.with_for_update(of=cluster_indexes, skip_locked=True)).first():
        tx.execute(update(cluster_indexes).filter_by(id=row[0]).values(due=func.now() + LEASE))
    return Tracked._make(row) if row else None


def release(connection: Connection, id: str) -> None:
    statement = update(cluster_indexes).filter_by(id=id, role="serving")
    connection.execute(statement.values(due=func.now()))


def greatest_lag(connection: Connection) -> int:
    statement = select(func.max(_LAG)).join_from(cluster_indexes, collections).where(_IS_FOLLOWED)
    return connection.scalar(statement) or 0


def unwanted(connection: Connection) -> list[str]:
    """Those whose collection is deleted, or whose grace is over."""
    statement = select(_c.id).outerjoin(collections)
    is_over = _c.role.is_(None) & (_c.due <= func.now())
    return list(connection.scalars(statement.where(collections.c.project_uid.is_(None) | is_over)))


def forget(connection: Connection, id: str) -> None:
    connection.execute(delete(cluster_indexes).filter_by(id=id))
