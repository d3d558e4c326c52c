"""Stores reported events, through `report.sql`."""

from collections.abc import Sequence
from contextlib import suppress
from importlib import resources
from typing import Any

import msgspec
from sqlalchemy import Connection, select
from sqlalchemy.exc import IntegrityError

from rankloop.ingest.v1.access_pb2 import Access
from rankloop_common.database import Database
from rankloop_common.errors import DatasetNotFound, InvalidEvent, ModelNotFound, Refusal
from rankloop_ingest.events.errors import IdempotencyConflict, QuotaExceeded, RateLimited
from rankloop_ingest.events.rules import Sent
from rankloop_ingest.tables import datasets

_REPORT = resources.files(__package__).joinpath("report.sql").read_text()
_OUTLINE = [name for name in Sent._fields if name not in ("query", "body")]


def lock_dataset(tx: Connection, uid: str) -> Any:
    found = select(datasets).where(datasets.c.uid == uid).with_for_update(key_share=True)
    if (dataset := tx.execute(found).first()) is None:
        raise DatasetNotFound
    return dataset


def store(db: Database, access: Access, events: Sequence[Sent]) -> Sequence[Any]:
    """A row for each event, with `created`, `received_at` and, for an old one, `stored_uid`."""
    items = [dict(zip(_OUTLINE, event, strict=False), n=n) for n, event in enumerate(events)]
    report = {
        "dataset": access.dataset_uid,
        "project": access.project_uid,
        "items": msgspec.json.encode(items).decode(),
        "texts": [text for event in events for text in (event.query, event.body)],
    }
    # The statement sees the events as they were before it waited for the lock. So it can miss that
    # one of its own was just stored, and then break the unique key or refuse a repeat. In those
    # cases it runs again with the lock taken first.
    with suppress(IntegrityError), db.autocommit() as connection:
        rows = connection.exec_driver_sql(_REPORT, report).all()
        if rows and rows[0].refusal is None:
            return rows
        if rows and rows[0].refusal == "requests_per_utc_minute":
            raise _refusal(rows[0])
    with db.begin() as tx:
        lock_dataset(tx, access.dataset_uid)
        rows = tx.exec_driver_sql(_REPORT, report).all()
    if rows[0].refusal:
        raise _refusal(rows[0])
    return rows


def _refusal(row: Any) -> Refusal:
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
