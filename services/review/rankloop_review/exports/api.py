"""The handlers of the two export routes."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from google.api.httpbody_pb2 import HttpBody
from sqlalchemy import Connection

from rankloop.review.v1.export_pb2 import ExportEventsRequest, ExportPairsRequest
from rankloop_common.calls import Call
from rankloop_common.shapes import Omittable, Shape
from rankloop_review.backend import Backend
from rankloop_review.exports.events import write_events
from rankloop_review.exports.formats import FORMATS
from rankloop_review.exports.spool import JSON_LINES, Spool
from rankloop_review.pairs import store
from rankloop_review.pairs.shapes import Tag

# An export holds a connection while it reads, and reviewers need the rest of the pool.
_READERS = threading.Semaphore(4)


class PairExport(Shape):
    format: Literal["jsonl", "csv", "flagembedding", "swift", "beir"] = "jsonl"
    tag: Omittable[Tag] = None
    only: Omittable[Literal["pairs", "triplets"]] = None


class ExportService(Backend):
    def ExportPairs(
        self, _: ExportPairsRequest, call: Call, asked: PairExport
    ) -> Iterator[HttpBody]:
        format = FORMATS[asked.format]
        chosen = store.chosen_for_export(call.access.dataset_uid, asked.tag, asked.only)
        with Spool(call) as spool:
            with self._snapshot() as tx:
                format.write(tx, chosen, spool)
            yield from spool.send(format.file_name, format.media_type)

    def ExportEvents(self, _: ExportEventsRequest, call: Call) -> Iterator[HttpBody]:
        self.follower.catch_up(call.access)
        with Spool(call) as spool:
            write_events(self._snapshot(), self.feed, call.access.dataset_uid, spool)
            yield from spool.send("events.jsonl", JSON_LINES)

    @contextmanager
    def _snapshot(self) -> Iterator[Connection]:
        with _READERS, self.db.snapshot() as tx:
            yield tx
