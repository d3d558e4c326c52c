"""The rows of collections and indexes."""

import secrets
import uuid
from collections.abc import Generator, Mapping
from typing import NamedTuple

import msgspec
from sqlalchemy import Connection, Text, bindparam, delete, exists, select, update
from sqlalchemy.dialects.postgresql import insert, psycopg

from rankloop.ranking.v1.collection_pb2 import Collection
from rankloop.ranking.v1.index_pb2 import Index
from rankloop_common.database import Database
from rankloop_ranking import names
from rankloop_ranking.collections.definition import PinnedModel
from rankloop_ranking.objects import changes
from rankloop_ranking.tables import cluster_indexes, collections, indexes, moves, objects, projects

Models = Mapping[str, PinnedModel]


class LearntBlend(NamedTuple):
    weights: dict[str, float]
    bias: float
    reranker_digest: str


class Head(NamedTuple):
    """What tells whether all that a replica holds of a collection is up to date."""

    uid: str
    revision: int
    version: int
    stamp: int
    enabled: bool


_HEAD = (
    select(collections.c.uid.cast(Text), *collections.c["revision", "version", "stamp"])
    .add_columns(projects.c.enabled)
    .join(projects)
    .where(collections.c.project_uid == bindparam("project"), collections.c.id == bindparam("id"))
)
_HEAD_SQL = str(_HEAD.compile(dialect=psycopg.dialect()))  # type: ignore[no-untyped-call]


def head(connection: Connection, project: str, id: str, *, lock: bool = False) -> Head:
    statement = _HEAD.with_for_update(of=collections) if lock else _HEAD
    if names.COLLECTION_ID.fullmatch(id) and (
        row := connection.execute(statement, {"project": project, "id": id}).first()
    ):
        return Head._make(row)
    raise names.not_found("collections", id)


def fetch_head(db: Database, project: str, id: str) -> Head:
    """Outside any transaction, which is quicker. Nearly every call waits for it."""
    if names.COLLECTION_ID.fullmatch(id) and (
        rows := db.fetch(_HEAD_SQL, {"project": project, "id": id})
    ):
        return Head._make(rows[0])
    raise names.not_found("collections", id)


def read(tx: Connection, uid: str) -> tuple[Collection, Models, LearntBlend | None]:
    statement = select(*collections.c["message", "pins", "blend"]).where(collections.c.uid == uid)
    message, pins, blend = tx.execute(statement).one()
    return (
        Collection.FromString(message),
        msgspec.json.decode(pins, type=dict[str, PinnedModel]),
        blend and msgspec.json.decode(blend, type=LearntBlend),
    )


def listed(tx: Connection, project: str, after: str) -> Generator[tuple[str, bytes], None, None]:
    """Ids and messages, in the order of the ids, read a few at a time."""
    statement = select(*collections.c["id", "message"]).where(
        collections.c.project_uid == project, collections.c.id > after
    )
    with tx.execute(statement.order_by(collections.c.id).execution_options(yield_per=32)) as rows:
        yield from ((row.id, row.message) for row in rows)


def create(tx: Connection, project: str, id: str, message: Collection, models: Models) -> str:
    """Returns its uid."""
    uid = str(uuid.uuid4())
    statement = insert(collections).values(
        uid=uid,
        project_uid=project,
        id=id,
        message=message.SerializeToString(),
        pins=msgspec.json.encode(models),
        revision=secrets.randbits(63),
        version=0,
        stamp=0,
    )
    if not tx.scalar(statement.on_conflict_do_nothing().returning(collections.c.uid)):
        raise names.taken("collections", id)
    changes.record(tx, uid, id, [])
    return uid


def replace(tx: Connection, uid: str, message: Collection, models: Models) -> None:
    revise(tx, uid, message=message.SerializeToString(), pins=msgspec.json.encode(models))


def set_blend(tx: Connection, uid: str, blend: LearntBlend | None) -> None:
    revise(tx, uid, blend=blend and msgspec.json.encode(blend))


def holds_objects(tx: Connection, uid: str) -> bool:
    return bool(tx.scalar(select(exists().where(objects.c.collection_uid == uid))))


def remove(tx: Connection, uid: str) -> None:
    """Frees the id at once. The rows are swept later."""
    revise(tx, uid, project_uid=None)


def in_memory(connection: Connection, uids: list[str]) -> set[str]:
    """Those that the replicas' memory serves, or is about to."""
    served_elsewhere = exists().where(
        cluster_indexes.c.collection_uid == collections.c.uid, cluster_indexes.c.role == "serving"
    )
    returning = exists().where(
        moves.c.collection_uid == collections.c.uid,
        moves.c.engine == "memory",
        moves.c.end_time.is_(None),
    )
    statement = select(collections.c.uid).where(
        collections.c.uid.in_(uids),
        collections.c.project_uid.is_not(None),
        ~served_elsewhere | returning,
    )
    return set(connection.scalars(statement))


def cluster_index(tx: Connection, uid: str) -> str | None:
    serving = select(cluster_indexes.c.id).filter_by(collection_uid=uid, role="serving")
    id: str | None = tx.scalar(serving)
    return id


def index_fields(tx: Connection, uid: str) -> dict[str, str]:
    statement = select(*indexes.c["id", "field"]).where(indexes.c.collection_uid == uid)
    return {row.id: row.field for row in tx.execute(statement.order_by(indexes.c.id))}


def read_index(connection: Connection, uid: str, id: str) -> Index:
    statement = select(indexes.c.message).where(indexes.c.collection_uid == uid, indexes.c.id == id)
    if message := connection.scalar(statement):
        return Index.FromString(message)
    raise names.not_found("indexes", id)


def put_index(tx: Connection, uid: str, id: str, index: Index) -> None:
    values = {"field": index.index_field, "message": index.SerializeToString()}
    statement = insert(indexes).values(collection_uid=uid, id=id, **values)
    tx.execute(statement.on_conflict_do_update(constraint=indexes.primary_key, set_=values))
    revise(tx, uid)


def remove_index(tx: Connection, uid: str, id: str) -> None:
    statement = delete(indexes).where(indexes.c.collection_uid == uid, indexes.c.id == id)
    if not tx.execute(statement).rowcount:
        raise names.not_found("indexes", id)
    revise(tx, uid)


def revise(tx: Connection, uid: str, **values: object) -> None:
    """Makes every replica read the collection again."""
    statement = update(collections).where(collections.c.uid == uid)
    tx.execute(statement.values(revision=secrets.randbits(63), **values))
