"""Keeps the indexes in OpenSearch true to PostgreSQL.

An index's row says which changes its searches see, and moves on only after they do. So a crash at
any point leaves work that is done again. The index's own marks, set before and after each write,
show when either side has been put back to an earlier state.
"""

import logging
import math
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass

from cachetools import LRUCache

from rankloop_common.database import Database
from rankloop_common.errors import DeadlineExceeded, Refusal, Unavailable
from rankloop_ranking import metrics
from rankloop_ranking.collections.directory import Directory
from rankloop_ranking.engines import cluster_indexes, moves
from rankloop_ranking.engines.cluster_indexes import Tracked
from rankloop_ranking.index import Snapshot
from rankloop_ranking.index.opensearch.cluster import PAUSES, Cluster
from rankloop_ranking.index.opensearch.index import ClusterIndex
from rankloop_ranking.index.opensearch.snapshot import ClusterSnapshot
from rankloop_ranking.objects import changes, store
from rankloop_ranking.objects.changes import Position
from rankloop_ranking.objects.indexed import indexed
from rankloop_ranking.settings import RankingSettings

SHARD_BYTES = 10 << 30
"""The stored bytes of the objects that one shard is given."""
STEP_SECONDS = 120
RUN_SECONDS = 5
# A node can lag behind the others for a moment, and a rebuild is costly.
_DOUBTS = (0, 0.25, 1)

_log = logging.getLogger(__name__)


class IndexLost(Unavailable):
    def __init__(self, collection: str) -> None:
        super().__init__(
            "The collection's index in OpenSearch no longer matches its objects, and is being "
            f"rebuilt. `rankloop move {collection} --to opensearch` shows the progress."
        )


@dataclass(frozen=True)
class _Handle:
    index: ClusterIndex
    following: threading.Lock


class Follower:
    def __init__(self, settings: RankingSettings, db: Database, directory: Directory) -> None:
        self._settings, self._db, self._directory = settings, db, directory
        self.cluster = Cluster(settings.opensearch_urls, settings.opensearch_ca_file)
        self._handles = LRUCache[str, _Handle](4096)
        self._lock = threading.Lock()

    def open(self, id: str, head: Position, with_data: bool, deadline: float) -> Snapshot:
        """The index with every change up to `head`, at least."""
        tracked = self.create(id, 0, deadline)
        while tracked.lacks(head):
            tracked = self._advance(tracked, head, deadline)
        self._check_marks(tracked, deadline)
        return ClusterSnapshot(self._handle(tracked).index, tracked.version, with_data, deadline)

    def create(self, id: str, stored_bytes: int, deadline: float) -> Tracked:
        """Makes the index in the cluster, unless that has been done."""
        if (tracked := self._read(id)).knn is not None:
            return tracked
        index = self._index(id, self.cluster.has_knn(deadline))
        shards = max(self._settings.opensearch_shards, math.ceil(stored_bytes / SHARD_BYTES))
        index.create(shards, self._settings.opensearch_replicas, deadline)
        index.mark("begun", *tracked.position, deadline)
        if tracked.role == "serving":  # It came with its collection, so there is nothing to copy.
            index.mark("done", *tracked.position, deadline)
        with self._db.autocommit() as connection:
            cluster_indexes.note_created(connection, id, index.graphs)
        return self._read(id)

    def copy(self, id: str, ids: Sequence[str], deadline: float) -> None:
        """Writes these objects, and some of the latest changes, so that the log stays short.
        Searches see the objects after `finish_copy`."""
        tracked = self._advance(self._read(id), None, deadline, is_copying=True)
        self._write(tracked, ids, None, deadline)

    def finish_copy(self, id: str, deadline: float) -> None:
        tracked = self._advance(self._read(id), None, deadline, is_copying=True)
        index = self._handle(tracked).index
        index.refresh(deadline)
        index.mark("done", *tracked.position, deadline)

    def follow(self) -> None:
        """Works for a few seconds, on each index that is behind in turn, so that no search must."""
        until = time.monotonic() + RUN_SECONDS
        with self._db.autocommit() as connection:
            metrics.CLUSTER_LAG.set(cluster_indexes.greatest_lag(connection))
        while time.monotonic() < until:
            with self._db.begin() as tx:
                if not (due := cluster_indexes.lease_behind(tx)):
                    return
            deadline = time.monotonic() + STEP_SECONDS
            try:
                tracked = self._advance(self.create(due.id, 0, deadline), None, deadline)
            except Refusal as refusal:  # It is tried again when its lease is over.
                _log.warning("An index is behind", extra={"cause": type(refusal).__name__})
                continue
            with self._db.autocommit() as connection:
                cluster_indexes.release(connection, due.id)
            if tracked.version - due.version < store.PAGE_ROWS // 2:
                until = min(until, time.monotonic() + 0.1)  # A trickle can gather for a moment.

    def drop_unwanted(self) -> None:
        with self._db.autocommit() as connection:
            unwanted = cluster_indexes.unwanted(connection)
        for id in unwanted:
            self._index(id, graphs=False).drop(time.monotonic() + STEP_SECONDS)
            with self._db.autocommit() as connection:
                cluster_indexes.forget(connection, id)

    def _advance(
        self, tracked: Tracked, goal: Position | None, deadline: float, is_copying: bool = False
    ) -> Tracked:
        """Takes the next changes, unless another call has reached `goal` meanwhile."""
        following = self._handle(tracked).following
        if not following.acquire(timeout=max(deadline - time.monotonic(), 0)):
            raise DeadlineExceeded("The latest writes are still being indexed. Retry shortly.")
        try:
            tracked = self._read(tracked.id)
            if goal and not tracked.lacks(goal):
                return tracked
            is_whole = self._check_marks(tracked, deadline, is_copying)
            with self._db.autocommit() as connection:
                uid = tracked.collection_uid
                run = changes.after(connection, uid, tracked.position, store.PAGE_ROWS)
            if run is None or (goal and not run.ids):
                raise self._lose(tracked)
            self._write(tracked, sorted(run.ids), run.end, deadline)
            if is_whole:
                self._handle(tracked).index.mark("done", *run.end, deadline)
            with self._db.autocommit() as connection:
                cluster_indexes.advance(connection, tracked.id, run.end)
            return self._read(tracked.id)
        finally:
            following.release()

    def _write(
        self, tracked: Tracked, ids: Sequence[str], end: Position | None, deadline: float
    ) -> None:
        """Makes the index hold these objects as they are now. `end` is the last of the changes
        that named them, and None in a copy."""
        for pause in PAUSES:
            time.sleep(pause)
            again = list[str]()
            while ids:
                refused, covered = self._write_page(tracked, ids, end is not None, deadline)
                again, ids = again + refused, ids[covered:]
            # When two replicas race, the one that read later has done the work of both.
            if not (ids := again) or (end and not self._read(tracked.id).lacks(end)):
                return
        raise Unavailable("OpenSearch is not taking the latest writes. Retry shortly.")

    def _write_page(
        self, tracked: Tracked, ids: Sequence[str], refresh: bool, deadline: float
    ) -> tuple[list[str], int]:
        index = self._handle(tracked).index
        with self._db.snapshot() as tx:
            entry, head = self._directory.latest(tx, tracked.collection_uid, tracked.collection_id)
            rows, covered = store.first_page(tx, entry.uid, ids)
        index.mark("begun", *head, deadline)
        refused = index.write(
            [indexed(row, entry, entry.models) for row in rows],
            set(ids[:covered]).difference(row.id for row in rows),
            language=entry.definition.language,
            version=head.version,
            refresh=refresh,
            deadline=deadline,
        )
        return refused, covered

    def _check_marks(self, tracked: Tracked, deadline: float, is_copying: bool = False) -> bool:
        """Returns only if the index is sound, and tells whether its copy has ended."""
        for pause in _DOUBTS:
            time.sleep(pause)
            marks = self._handle(tracked).index.marks(deadline)
            begun, done = (Position(*marks.get(which, (-1, 0))) for which in ("begun", "done"))
            is_behind = (begun if is_copying else done).version < tracked.version
            if not is_behind and self._is_logged(tracked, begun):
                return "done" in marks
        raise self._lose(tracked)

    def _is_logged(self, tracked: Tracked, change: Position) -> bool:
        if change == tracked.position:
            return True
        with self._db.autocommit() as connection:
            return changes.holds(connection, tracked.collection_uid, change)

    def _lose(self, tracked: Tracked) -> Unavailable:
        """Has the index rebuilt, unless another call has just found it sound and advanced it."""
        uid = tracked.collection_uid
        with self._db.begin() as tx:
            moves.lock(tx, uid)
            role, move = cluster_indexes.note_lost(tx, tracked), moves.latest(tx, uid)
            if role == "building" or (role == "serving" and (not move or move.end_time)):
                _log.warning("An index is being rebuilt", extra={"index": tracked.id})
                moves.start(tx, uid, "opensearch")
            now = cluster_indexes.read(tx, tracked.id)
        if now and now.lost:
            return IndexLost(tracked.collection_id)
        return Unavailable("The collection's index moved on while it was checked. Retry.")

    def _read(self, id: str) -> Tracked:
        with self._db.autocommit() as connection:
            tracked = cluster_indexes.read(connection, id)
        if tracked is None:
            raise Unavailable("The collection was deleted or moved just now. Retry.")
        if tracked.lost:
            raise IndexLost(tracked.collection_id)
        return tracked

    def _handle(self, tracked: Tracked) -> _Handle:
        with self._lock:
            if tracked.id not in self._handles:
                index = self._index(tracked.id, bool(tracked.knn))
                self._handles[tracked.id] = _Handle(index, threading.Lock())
            return self._handles[tracked.id]

    def _index(self, id: str, graphs: bool) -> ClusterIndex:
        name = f"{self._settings.opensearch_prefix}-{id}"
        return ClusterIndex(self.cluster, name, graphs, self._settings.opensearch_candidates)
