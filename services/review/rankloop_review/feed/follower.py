"""Reads ingest's changes: for a caller that must see its own writes, and in the background."""

import contextlib
import threading
from collections.abc import Sequence
from weakref import WeakValueDictionary

from google.protobuf.timestamp_pb2 import Timestamp
from prometheus_client import Gauge

from rankloop.ingest.v1.access_pb2 import Access
from rankloop.ingest.v1.feed_pb2 import ListHeadsResponse
from rankloop_common.database import Database
from rankloop_common.errors import DatasetNotFound
from rankloop_review import datasets
from rankloop_review.datasets import Dataset
from rankloop_review.feed import store
from rankloop_review.feed.peer import Feed

_LAG = Gauge("rankloop_review_lag_changes", "Changes that the follower has yet to read.")


class Follower:
    def __init__(self, db: Database, feed: Feed) -> None:
        self._db, self._feed = db, feed
        self._followed_until: Timestamp | None = None
        self._turns: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
        self._turns_lock = threading.Lock()

    def catch_up(self, access: Access) -> Dataset:
        """The dataset, once its rows show every change up to `access.head`."""
        dataset = datasets.read(self._db, access)
        # A head past the caller's proves nothing until ingest has confirmed it: ingest may have
        # been restored to an earlier point.
        done = dataset.head == access.head and not dataset.rereading
        while not done:
            with self._turn(access.dataset_uid):
                done = self._read_a_page(access)
            dataset = datasets.read(self._db, access)
        return dataset

    def follow_all(self) -> None:
        """Catches up on every dataset that has changed since the last round."""
        page = self._feed.heads(self._followed_until, "")
        as_of = page.as_of
        while True:
            self._follow(page.heads)
            if not page.more:
                break
            page = self._feed.heads(self._followed_until, page.heads[-1].dataset_uid)
        self._followed_until = as_of

    def _follow(self, heads: Sequence[ListHeadsResponse.Head]) -> None:
        with self._db.autocommit() as connection:
            reached = store.sequences(connection, [head.dataset_uid for head in heads])
        lags = [max(0, head.position.sequence - reached.get(head.dataset_uid, 0)) for head in heads]
        _LAG.set(sum(lags))
        for head, lag in zip(heads, lags, strict=True):
            access = Access(
                dataset_uid=head.dataset_uid, project_uid=head.project_uid, head=head.position
            )
            with contextlib.suppress(DatasetNotFound):
                self.catch_up(access)
            _LAG.dec(lag)

    def _read_a_page(self, access: Access) -> bool:
        """Applies the next changes. Tells whether the caller's head has been reached."""
        before = datasets.read(self._db, access)
        page = self._feed.changes(before.uid, before.head, before.pruned_through)
        settled = not (page.start_again or before.rereading)
        if settled and (before.head_sequence >= access.head.sequence or not page.changes):
            return True
        with datasets.locked(self._db, access) as (tx, dataset):
            if dataset.head_moves != before.head_moves:
                return False  # Another replica was first.
            if page.start_again:
                store.start_again(tx, dataset)
                return False
            store.apply(tx, dataset, page)
        return not page.more

    def _turn(self, dataset_uid: str) -> threading.Lock:
        """Keeps this replica's threads from all fetching the same page."""
        with self._turns_lock:
            return self._turns.setdefault(dataset_uid, threading.Lock())
