"""Finds a collection as it is right now, for the price of one small query."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from cachetools import LRUCache
from sqlalchemy import Connection

from rankloop.ranking.v1.collection_pb2 import Collection
from rankloop_common.blend import Blend
from rankloop_common.database import Database
from rankloop_ranking.collections import store
from rankloop_ranking.collections.definition import Definition, PinnedModel
from rankloop_ranking.objects import changes
from rankloop_ranking.objects.changes import Position

_CACHED_BYTES = 256 << 20


@dataclass(frozen=True)
class Entry:
    """One revision of a collection."""

    uid: str
    id: str
    revision: int
    message: Collection
    definition: Definition
    models: Mapping[str, PinnedModel]
    indexes: Mapping[str, str]
    """Each index's field, by its id."""
    blend: store.LearntBlend | None
    cluster_index: str | None
    """The index in OpenSearch that serves it, or None if the replicas' memory does."""

    def blend_for(self, reranker_digest: str) -> Blend | None:
        """The learnt blend, unless it was learnt with another reranker."""
        if self.blend and self.blend.reranker_digest == reranker_digest:
            return Blend(self.blend.weights, self.blend.bias)
        return None


class Current(NamedTuple):
    """A collection, its latest change, and its project's reranking switch."""

    entry: Entry
    head: Position
    may_rerank: bool


def read_entry(tx: Connection, uid: str, id: str, revision: int) -> Entry:
    message, models, blend = store.read(tx, uid)
    indexes = store.index_fields(tx, uid)
    definition, serving = Definition(message), store.cluster_index(tx, uid)
    return Entry(uid, id, revision, message, definition, models, indexes, blend, serving)


def _estimated_bytes(entry: Entry) -> int:
    return (32 << 10) + 32 * entry.message.ByteSize() + entry.definition.schema.pattern_bytes


class Directory:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._lock = threading.Lock()
        self._entries = LRUCache[str, Entry](_CACHED_BYTES, _estimated_bytes)

    def find(self, project: str, id: str) -> Entry:
        return self.current(project, id).entry

    def latest(self, tx: Connection, uid: str, id: str) -> tuple[Entry, Position]:
        """The collection and its latest change, as a snapshot of the database has them."""
        position, revision = changes.head(tx, uid, id)
        with self._lock:
            entry = self._entries.get(uid)
        if entry is None or entry.revision != revision:
            entry = read_entry(tx, uid, id, revision)
            with self._lock:
                self._entries[uid] = entry
        return entry, position

    def current(self, project: str, id: str) -> Current:
        head = store.fetch_head(self._db, project, id)
        with self._lock:
            entry = self._entries.get(head.uid)
        if entry is None or entry.revision != head.revision:
            with self._db.snapshot() as tx:
                head = store.head(tx, project, id)
                entry = read_entry(tx, head.uid, id, head.revision)
            with self._lock:
                self._entries[entry.uid] = entry
        return Current(entry, Position(head.version, head.stamp), head.enabled)
