"""Erases events, leaving tombstones for review to follow, and prunes the old tombstones."""

import re
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, text

from rankloop_common.database import Database
from rankloop_common.shapes import EVENT_ID
from rankloop_ingest.events.store import lock_dataset

_EVENTS_A_STEP = 2000

_ERASE = """
    WITH erased AS (
        DELETE FROM events WHERE dataset_uid = :dataset AND {which}
        RETURNING sequence, uid, text_bytes
    ),
    buried AS (
        INSERT INTO tombstones (dataset_uid, sequence, uid, event_sequence, event_uid)
        SELECT :dataset, :head + row_number() OVER (ORDER BY sequence), gen_random_uuid(),
               sequence, uid
        FROM erased
        RETURNING sequence, uid
    )
    UPDATE datasets
    SET sequence = sequence + total.events,
        head_uid = coalesce((SELECT uid FROM buried ORDER BY sequence DESC LIMIT 1), head_uid),
        changed_at = greatest(date_trunc('second', clock_timestamp()), changed_at),
        retained_events = retained_events - total.events,
        retained_text_bytes = retained_text_bytes - total.bytes
    FROM (SELECT count(*) AS events, coalesce(sum(text_bytes), 0) AS bytes FROM erased) AS total
    WHERE uid = :dataset
    RETURNING total.events, sequence, head_uid::text
"""
_ERASE_ONE = text(_ERASE.format(which="event_id = :event_id"))
# Times of receipt rise with the sequence, so the old events are the first ones.
_ERASE_OLDEST = text(
    _ERASE.format(
        which=f"""received_at < :before AND sequence = ANY(ARRAY(
            SELECT sequence FROM events WHERE dataset_uid = :dataset AND sequence <= :last
            ORDER BY sequence LIMIT {_EVENTS_A_STEP}))"""
    )
)
# Each dataset's newest old tombstone stays: a follower that is up to date may rest on it.
_PRUNE = text("""
    WITH old AS (
        SELECT dataset_uid, max(sequence) AS newest FROM tombstones
        WHERE erased_at < now() - interval '7 days'
        GROUP BY dataset_uid HAVING count(*) > 1 LIMIT 1
    ),
    pruned AS (
        DELETE FROM tombstones USING old
        WHERE tombstones.dataset_uid = old.dataset_uid AND sequence < newest
        RETURNING sequence
    )
    UPDATE datasets
    SET pruned_through = greatest(pruned_through, (SELECT max(sequence) FROM pruned))
    FROM old WHERE uid = old.dataset_uid
""")


class Erased(NamedTuple):
    events: int
    sequence: int
    head_uid: str | None


def erase_one(db: Database, dataset_uid: str, event_id: str) -> Erased:
    valid = event_id if re.fullmatch(EVENT_ID, event_id) else ""
    with db.begin() as tx:
        return _erase(tx, lock_dataset(tx, dataset_uid), _ERASE_ONE, event_id=valid)


def erase_before(db: Database, dataset_uid: str, before: datetime) -> Erased:
    """Works in steps, so that reports get the lock in between. Those reports are spared."""
    total, last = 0, None
    while True:
        with db.begin() as tx:
            dataset = lock_dataset(tx, dataset_uid)
            last = dataset.sequence if last is None else last
            step = _erase(tx, dataset, _ERASE_OLDEST, before=before, last=last)
        total += step.events
        if step.events < _EVENTS_A_STEP:
            return step._replace(events=total)


def _erase(tx: Connection, dataset: Any, statement: Any, **which: object) -> Erased:
    place = {"dataset": dataset.uid, "head": dataset.sequence}
    return Erased(*tx.execute(statement, place | which).one())


def prune_tombstones(tx: Connection) -> None:
    """One dataset a statement, so that no two datasets' locks are held together."""
    while tx.execute(_PRUNE).rowcount:
        pass
