"""The rows of moves. A change of a move or of its collection's engine locks the collection."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from sqlalchemy import Connection, Update, delete, func, insert, select, update

from rankloop_ranking.collections import store as collection_store
from rankloop_ranking.engines import cluster_indexes
from rankloop_ranking.settings import Engine
from rankloop_ranking.tables import collections, moves

Stage = Literal["copying", "comparing", "done", "failed", "cancelled"]

NOTICE = timedelta(seconds=3)
"""By this long after its start, every replica has seen a move to memory."""


class Move(NamedTuple):
    collection_uid: str
    id: str
    engine: Engine
    stage: Stage
    last_id: str
    objects_done: int
    objects_total: int | None
    searches: int | None
    recall: float | None
    problem: str | None
    start_time: datetime
    end_time: datetime | None
    lease: str | None
    collection_id: str


class Superseded(Exception):
    """The move has been cancelled or replaced, or another replica has taken it up."""


_SELECT = select(*moves.c[Move._fields[:-1]], collections.c.id).join(collections)
_UNDER_WAY = _SELECT.where(moves.c.end_time.is_(None), collections.c.project_uid.is_not(None))


def latest(connection: Connection, uid: str) -> Move | None:
    row = connection.execute(_SELECT.where(moves.c.collection_uid == uid)).first()
    return Move._make(row) if row else None


def under_way(connection: Connection, engine: Engine) -> list[Move]:
    return [*map(Move._make, connection.execute(_UNDER_WAY.where(moves.c.engine == engine)))]


def lock(tx: Connection, uid: str) -> None:
    tx.execute(select(collections.c.uid).filter_by(uid=uid).with_for_update(key_share=True))


def start(tx: Connection, uid: str, engine: Engine) -> None:
    """In place of any that is under way."""
    id = str(uuid.uuid4())
    cluster_indexes.retire(tx, uid, "building")
    if engine == "opensearch":
        cluster_indexes.add(tx, uid, "building", id)
    tx.execute(delete(moves).filter_by(collection_uid=uid))
    beginning = {"stage": "copying", "last_id": "", "objects_done": 0}
    times = {"start_time": func.now(), "due": func.now()}
    tx.execute(insert(moves).values(collection_uid=uid, id=id, engine=engine, **beginning, **times))


def lease_due(tx: Connection) -> Move | None:
    """A move that no replica is working on. It stays the caller's for as long as `note` goes on."""
    due = _UNDER_WAY.where(moves.c.due <= func.now()).order_by(moves.c.due).limit(1)
    if not (row := tx.execute(due.with_for_update(of=moves, skip_locked=True)).first()):
        return None
    move, lease = Move._make(row), str(uuid.uuid4())
    note(tx, move, lease=lease)
    return move._replace(lease=lease)


def note(connection: Connection, move: Move, /, **values: object) -> None:
    """Also renews the lease."""
    own = _update(move).filter_by(lease=move.lease)
    if not connection.execute(
        own.values(due=func.now() + cluster_indexes.LEASE, **values)
    ).rowcount:
        raise Superseded


def give_up(tx: Connection, move: Move, stage: Stage, problem: str | None = None) -> None:
    """Whoever has the lease."""
    lock(tx, move.collection_uid)
    if not tx.execute(
        _update(move).values(stage=stage, problem=problem, end_time=func.now())
    ).rowcount:
        raise Superseded
    cluster_indexes.retire(tx, move.collection_uid, "building")


def switch(tx: Connection, move: Move) -> None:
    """From its commit on, every replica searches the new engine."""
    lock(tx, move.collection_uid)
    note(tx, move, stage="done", problem=None, end_time=func.now())
    cluster_indexes.retire(tx, move.collection_uid, "serving")
    if move.engine == "opensearch":
        cluster_indexes.promote(tx, move.id)
    collection_store.revise(tx, move.collection_uid)


@contextmanager
def loading(connection: Connection, move: Move) -> Iterator[None]:
    """Holds a move to memory back while this replica loads. A replica that dies lets go."""
    connection.execute(select(func.pg_advisory_lock_shared(_lock_key(move))))
    try:
        yield
    finally:
        connection.execute(select(func.pg_advisory_unlock_shared(_lock_key(move))))


def all_have_loaded(connection: Connection, move: Move) -> bool:
    is_free = func.pg_try_advisory_xact_lock(_lock_key(move))
    return bool(connection.scalar(select((func.now() > move.start_time + NOTICE) & is_free)))


def _update(move: Move) -> Update:
    return update(moves).filter_by(collection_uid=move.collection_uid, id=move.id, end_time=None)


def _lock_key(move: Move) -> int:
    return uuid.UUID(move.id).int >> 65 | 1 << 62
