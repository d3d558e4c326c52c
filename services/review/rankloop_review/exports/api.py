"""The handlers of the two export routes."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from google.api.httpbody_pb2 import HttpBody
from sqlalchemy import Connection

from rankloop.review.v1.export_pb2 import ExportEventsRequest, ExportPairsRequest
from rankloop_common.calls import Call
from rankloop_common.database import Database
from rankloop_common.shapes import Omittable, Shape
from rankloop_common.turns import Turns
from rankloop_review.exports.events import write_events
from rankloop_review.exports.formats import FORMATS
from rankloop_review.exports.spool import JSON_LINES, Spool
from rankloop_review.feed.follower import Follower
from rankloop_review.feed.peer import Feed
from rankloop_review.pairs import store
from rankloop_review.pairs.shapes import Tag

# An export holds a connection while it reads, and reviewers need the rest of the pool.
_READERS = threading.Semaphore(4)
# A download holds one of the service's 32 threads for streams for as long as its client likes.
MAX_DOWNLOADS_PER_PROJECT = 24
_DOWNLOADS = Turns(MAX_DOWNLOADS_PER_PROJECT, MAX_DOWNLOADS_PER_PROJECT)


class PairExport(Shape):
    format: Literal["jsonl", "csv", "flagembedding", "swift", "beir"] = "jsonl"
    tag: Omittable[Tag] = None
    only: Omittable[Literal["pairs", "triplets"]] = None


@dataclass
class ExportService:
    db: Database
    feed: Feed
    follower: Follower

    def ExportPairs(
        self, _: ExportPairsRequest, call: Call, asked: PairExport
    ) -> Iterator[HttpBody]:
        format = FORMATS[asked.format]
        chosen = store.chosen_for_export(call.access.dataset_uid, asked.tag, asked.only)
        with _download(call) as spool:
            with self._snapshot() as tx:
                format.write(tx, chosen, spool)
            yield from spool.send(format.file_name, format.media_type)

    def ExportEvents(self, _: ExportEventsRequest, call: Call) -> Iterator[HttpBody]:
        self.follower.catch_up(call.access)
        with _download(call) as spool:
            write_events(self._snapshot(), self.feed, call.access.dataset_uid, spool)
            yield from spool.send("events.jsonl", JSON_LINES)

    @contextmanager
    def _snapshot(self) -> Iterator[Connection]:
        with _READERS, self.db.snapshot() as tx:
            yield tx


@contextmanager
def _download(call: Call) -> Iterator[Spool]:
    with _DOWNLOADS.take(call.access.project_uid, call.deadline), Spool(call) as spool:
        yield spool
