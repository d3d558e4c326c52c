"""Applies ingest's changes to a locked dataset's rows and counters."""

from collections import Counter
from collections.abc import Sequence

from sqlalchemy import ColumnElement, Connection, and_, delete, func, or_, select, update

from rankloop.ingest.v1.feed_pb2 import Change, ListChangesResponse, Position
from rankloop_review import tables
from rankloop_review.datasets import Dataset
from rankloop_review.listing import searchable
from rankloop_review.tables import IN_HISTORY, IN_INBOX, events

# An event that is here already is being read again, and keeps its decision.
_INSERT = """
WITH added AS (
    INSERT INTO events (dataset_uid, uid, sequence, event_id, model, query, searchable,
                        received_at, result_count, text_bytes)
    SELECT %s, uid::uuid, sequence, event_id, model, query, searchable,
           to_timestamp(seconds), result_count, text_bytes
    FROM unnest(%b::text[], %b::bigint[], %b::bytea[], %b::bytea[], %b::bytea[], %b::text[],
                %b::bigint[], %b::integer[], %b::integer[])
        AS reported (uid, sequence, event_id, model, query, searchable,
                     seconds, result_count, text_bytes)
    ON CONFLICT (uid) DO NOTHING
    RETURNING text_bytes
)
SELECT count(*), coalesce(sum(text_bytes), 0) FROM added
"""


def sequences(connection: Connection, dataset_uids: Sequence[str]) -> dict[str, int]:
    """How far each of these datasets has been followed."""
    uid, sequence = tables.datasets.c["uid", "head_sequence"]
    return dict(connection.execute(select(uid, sequence).where(uid.in_(dataset_uids))).all())


def start_again(tx: Connection, dataset: Dataset) -> None:
    _move_head(tx, dataset, Position(), 0, rereading=True)


def apply(tx: Connection, dataset: Dataset, page: ListChangesResponse) -> None:
    reported = [change for change in page.changes if change.HasField("reported")]
    counts = dataset.changes
    # Erasures go first: an erased event's id may be reported anew on the same page.
    if erased := [change.erased_uid for change in page.changes if change.erased_uid]:
        _delete(tx, events.c.uid.in_(erased), counts)
    if dataset.rereading:
        for condition in _passed_over(dataset, page, reported):
            _delete(tx, condition, counts)
    if reported:
        columns = map(list, zip(*map(_values, reported), strict=True))
        added, text_bytes = tx.exec_driver_sql(_INSERT, (dataset.uid, *columns)).one()
        counts.update(unreviewed=added, text_bytes=text_bytes)
    head = page.changes[-1].position if page.changes else dataset.head
    _move_head(tx, dataset, head, page.pruned_through, rereading=dataset.rereading and page.more)


def _passed_over(
    dataset: Dataset, page: ListChangesResponse, reported: Sequence[Change]
) -> list[ColumnElement[bool]]:
    """The rows that this page shows to be gone: they stand in its range, or hold one of its ids."""
    unmet = and_(
        events.c.dataset_uid == dataset.uid,
        events.c.uid.not_in([change.position.uid for change in reported]),
    )
    # The order of events is indexed for each view, so the views are named.
    in_range = and_(or_(IN_INBOX, IN_HISTORY), events.c.sequence > dataset.head_sequence)
    if page.more:
        in_range &= events.c.sequence <= page.changes[-1].position.sequence
    same_id = events.c.event_id.in_([change.reported.event_id for change in reported])
    return [unmet & in_range, unmet & same_id]


def _delete(tx: Connection, condition: ColumnElement[bool], counts: Counter[str]) -> None:
    gone = delete(events).where(condition).returning(events.c.state, events.c.text_bytes).cte()
    sums = select(gone.c.state, func.count(), func.sum(gone.c.text_bytes)).group_by(gone.c.state)
    for state, number, text_bytes in tx.execute(sums):
        counts.subtract({state: number, "text_bytes": text_bytes})


def _values(change: Change) -> tuple[object, ...]:
    event = change.reported
    return (
        change.position.uid,
        change.position.sequence,
        event.event_id.encode(),
        event.model.encode(),
        event.query.encode(),
        searchable(event.query),
        event.received_at.seconds,
        event.result_count,
        event.text_bytes,
    )


def _move_head(
    tx: Connection, dataset: Dataset, head: Position, pruned_through: int, *, rereading: bool
) -> None:
    row = update(tables.datasets).where(tables.datasets.c.uid == dataset.uid)
    tx.execute(
        row.values(
            head_sequence=head.sequence,
            head_uid=head.uid,
            pruned_through=pruned_through,
            head_moves=dataset.head_moves + 1,
            rereading=rereading,
        )
    )
