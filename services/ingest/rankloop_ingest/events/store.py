"""Stores reported events, through `report.sql`."""

import re
from collections.abc import Sequence
from importlib import resources
from itertools import islice
from typing import Any, NamedTuple

import msgspec
from psycopg.errors import UniqueViolation
from sqlalchemy import Connection, select

from rankloop_common.database import Database
from rankloop_common.errors import (
    DatasetNotFound,
    InvalidEvent,
    ModelNotFound,
    Refusal,
    Unavailable,
)
from rankloop_ingest.events.errors import IdempotencyConflict, QuotaExceeded, RateLimited
from rankloop_ingest.events.merging import Merger
from rankloop_ingest.events.rules import Sent
from rankloop_ingest.tables import datasets

# Without comments and indents it is under 4,096 bytes, above which psycopg parses it at each use.
REPORT = re.sub(r"(--.*|\s)+", " ", resources.files(__package__).joinpath("report.sql").read_text())
_OUTLINE = [name for name in Sent._fields if name not in ("query", "body")]

Report = Sequence[Sent]


class Reporter(NamedTuple):
    """Who reports to which dataset. The statement checks that it still may."""

    credential: bytes
    project: str
    dataset: str


class Outcome(NamedTuple):
    """What became of one event."""

    created: bool
    stored_uid: str | None
    """Set for an event that was there before."""
    received_at: int
    refusal: str | None
    limit_hit: int
    seconds_left: int


def lock_dataset(tx: Connection, uid: str) -> Any:
    found = select(datasets).where(datasets.c.uid == uid).with_for_update(key_share=True)
    if (dataset := tx.execute(found).first()) is None:
        raise DatasetNotFound
    return dataset


class EventStore:
    """A reporter's concurrent reports would queue for one row's lock, so they share a commit."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._merger = Merger(self._store_together)

    def store(self, reporter: Reporter, report: Report) -> list[Outcome]:
        outcomes = self._merger.run(reporter, report) or self._store_alone(reporter, report)
        if outcomes[0].refusal:
            raise _refusal(outcomes[0])
        return outcomes

    def _store_together(self, reporter: Reporter, reports: Sequence[Report]) -> list[list[Outcome]]:
        """Reports that pass as one would each have passed in turn. A refusal settles less.

        It may be due to another of the reports. And the statement sees the events as they were
        before it waited for the lock, so it can miss that one of its own was just stored, and then
        break the unique key or refuse a repeat. Reports that are left open get no outcomes.
        """
        try:
            outcomes = _outcomes(self._db.fetch(REPORT, _values(reporter, reports)))
        except UniqueViolation:
            return [[] for _ in reports]
        refusal = outcomes[0].refusal
        settled = not refusal or (refusal == "requests_per_utc_minute" and len(reports) == 1)
        shares = iter(outcomes if settled else ())
        return [list(islice(shares, len(report))) for report in reports]

    def _store_alone(self, reporter: Reporter, report: Report) -> list[Outcome]:
        with self._db.begin() as tx:
            lock_dataset(tx, reporter.dataset)
            return _outcomes(tx.exec_driver_sql(REPORT, _values(reporter, [report])).all())


def _values(reporter: Reporter, reports: Sequence[Report]) -> dict[str, object]:
    """The texts go as one string of bytes, which both sides handle faster than an array."""
    events = [event for report in reports for event in report]
    items, end_at = [], 1
    for n, event in enumerate(events):
        query_at = end_at
        body_at = query_at + len(event.query)
        end_at = body_at + len(event.body)
        outline = zip(_OUTLINE, event, strict=False)
        items.append(dict(outline, n=n, query_at=query_at, body_at=body_at, end_at=end_at))
    return reporter._asdict() | {
        "requests": len(reports),
        "items": msgspec.json.encode(items).decode(),
        "texts": b"".join([text for event in events for text in (event.query, event.body)]),
    }


def _outcomes(rows: Sequence[Sequence[Any]]) -> list[Outcome]:
    if not rows:
        raise Unavailable  # The endpoint checks the caller again, and gives the reason instead.
    return list(map(Outcome._make, rows))


def _refusal(row: Outcome) -> Refusal:
    match row.refusal:
        case "model":
            return ModelNotFound()
        case "conflict":
            return IdempotencyConflict()
        case "occurred_at":
            return InvalidEvent("occurred_at should be from 365 days ago to 24 hours from now.")
        case "requests_per_utc_minute" | "events_per_utc_minute":
            return RateLimited(row.limit_hit, row.seconds_left)
        case _:
            return QuotaExceeded(row.limit_hit)
