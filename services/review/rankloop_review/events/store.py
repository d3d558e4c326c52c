"""Reads and writes review's own row for each event."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, any_, bindparam, case, func, select, update

from rankloop.ingest.v1.feed_pb2 import Position
from rankloop_common.calls import Call
from rankloop_common.errors import EventNotFound
from rankloop_review import tables
from rankloop_review.datasets import Dataset
from rankloop_review.events.shapes import EventFilters
from rankloop_review.listing import Listing
from rankloop_review.tables import IN_HISTORY, IN_INBOX, Record, events, pairs


class Review(NamedTuple):
    """Where an event's review stands. From `request_hash` on, only a promotion has values."""

    uid: str
    sequence: int
    event_id: str
    received_at: datetime
    state: str
    revision: int
    decided_at: datetime | None
    request_hash: bytes | None
    positive_ranks: list[int]
    negative_rank: int | None
    has_negative: bool
    example_ids: list[int]
    available_ids: list[int]

    @property
    def position(self) -> Position:
        return Position(sequence=self.sequence, uid=self.uid)


_STILL_THERE = select(pairs.c.id).where(pairs.c.id == any_(events.c.example_ids)).correlate(events)
_AVAILABLE = case((events.c.example_ids.is_not(None), func.array(_STILL_THERE.scalar_subquery())))
REVIEWS = select(*events.c[Review._fields[:-1]], _AVAILABLE)
"""Its rows have the fields of `Review`."""
_BY_UID = REVIEWS.where(events.c.uid == bindparam("uid"))
_BY_EVENT_ID = REVIEWS.where(
    events.c.dataset_uid == bindparam("dataset_uid"), events.c.event_id == bindparam("event_id")
)
_DECIDE = (
    update(events)
    .where(events.c.uid == bindparam("this"))
    .values(
        revision=events.c.revision + 1,
        decided_at=case((bindparam("decided"), func.date_trunc("second", func.now()))),
    )
    .returning(*events.c[Review._fields[:-1]])
)
_SUMMARY = ("event_id", "model", "query", "state", "revision", "received_at", "result_count")
_VIEWS = {
    "inbox": (IN_INBOX, tables.datasets.c.unreviewed),
    "history": (IN_HISTORY, tables.datasets.c.skipped + tables.datasets.c.promoted),
}


def find(connection: Connection, dataset_uid: str, event_id: str) -> Review:
    asked = {"dataset_uid": dataset_uid, "event_id": event_id}
    return _review(connection.execute(_BY_EVENT_ID, asked).first())


def get(connection: Connection, uid: str) -> Review:
    """By the random id, so never an event that was reported anew under an erased one's id."""
    return _review(connection.execute(_BY_UID, {"uid": uid}).first())


def states(connection: Connection, uids: Sequence[str]) -> Sequence[Record]:
    query = select(events.c.uid, events.c.state, events.c.revision).where(events.c.uid.in_(uids))
    return connection.execute(query).all()


def page(
    tx: Connection, call: Call, asked: EventFilters
) -> tuple[Sequence[Record], str | None, int]:
    dataset_uid = call.access.dataset_uid
    filters: list[ColumnElement[bool]] = []
    if asked.model:
        filters.append(events.c.model == asked.model)
    if asked.received_after:
        filters.append(events.c.received_at >= asked.received_after)
    if asked.received_before:
        filters.append(events.c.received_at < asked.received_before)
    in_view, counter = _VIEWS[asked.view]
    rows = select(events.c.sequence, *events.c[_SUMMARY])
    listing = Listing(
        f"events {dataset_uid}",
        rows.where(events.c.dataset_uid == dataset_uid, in_view),
        events.c.sequence,
        events.c.searchable,
        partial(events.c.searchable.contains, autoescape=True),  # LIKE, which the index serves.
        select(counter).where(tables.datasets.c.uid == dataset_uid),
        call,
    )
    return listing.page(tx, asked, filters, asked.q)


def decide(
    tx: Connection, dataset: Dataset, review: Review, state: str, **promotion: object
) -> Review:
    """Moves an event of a locked dataset to another state."""
    change = {"this": review.uid, "state": state, "decided": state != "unreviewed", **promotion}
    row = tx.execute(_DECIDE, change).one()
    dataset.changes.update({review.state: -1, state: 1})
    # No pair of a promotion can have been deleted yet.
    return Review._make((*row, row.example_ids))


def _review(row: Record | None) -> Review:
    if row is None:
        raise EventNotFound
    return Review._make(row)
