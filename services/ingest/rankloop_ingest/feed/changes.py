"""Reads a dataset's history: its events and tombstones, in one sequence."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection, func, select, text

from rankloop_common.errors import DatasetNotFound
from rankloop_ingest.tables import datasets, events

PAGE = 1000
# Longer than a report can take from reading the clock to committing.
_COMMIT_SLACK = timedelta(seconds=10)

_IN_HISTORY = text("""
    SELECT EXISTS (SELECT FROM events
                   WHERE dataset_uid = :dataset AND sequence = :sequence AND uid = :uid)
        OR EXISTS (SELECT FROM tombstones
                   WHERE dataset_uid = :dataset AND sequence = :sequence AND uid = :uid)
        OR EXISTS (SELECT FROM tombstones
                   WHERE dataset_uid = :dataset AND event_sequence = :sequence AND event_uid = :uid)
""")
_CHANGES = text("""
    (SELECT sequence, uid::text, NULL AS erased_uid, event_id, model, query,
            extract(epoch FROM received_at)::bigint AS received_at, result_count, text_bytes
     FROM events WHERE dataset_uid = :dataset AND sequence > :after ORDER BY sequence LIMIT :most)
    UNION ALL
    (SELECT sequence, uid::text, event_uid::text, NULL, NULL, NULL, NULL, NULL, NULL
     FROM tombstones
     WHERE dataset_uid = :dataset AND sequence > :after ORDER BY sequence LIMIT :most)
    ORDER BY sequence LIMIT :most
""")
_BODIES = select(events.c.uid, events.c.model_revision, events.c.body).where(
    text("dataset_uid = :dataset AND sequence = ANY(CAST(:sequences AS bigint[]))")
)


def changed_datasets(
    tx: Connection, since: datetime, after_uid: str
) -> tuple[Sequence[Any], datetime]:
    """Up to a page and one more, and the time to ask from in the next round."""
    as_of = tx.execute(select(func.now())).scalar_one() - _COMMIT_SLACK
    changed = select(*datasets.c["uid", "project_uid", "sequence", "head_uid"])
    changed = changed.where(datasets.c.changed_at >= since, datasets.c.sequence > 0)
    if after_uid:
        changed = changed.where(datasets.c.uid > after_uid)
    return tx.execute(changed.order_by(datasets.c.uid).limit(PAGE + 1)).all(), as_of


def pruned_through(tx: Connection, dataset_uid: str) -> int:
    found = select(datasets.c.pruned_through).where(datasets.c.uid == dataset_uid)
    sequence: int | None = tx.scalar(found)
    if sequence is None:
        raise DatasetNotFound
    return sequence


def in_history(tx: Connection, dataset_uid: str, sequence: int, uid: str) -> bool:
    return bool(tx.scalar(_IN_HISTORY, {"dataset": dataset_uid, "sequence": sequence, "uid": uid}))


def changes_after(tx: Connection, dataset_uid: str, sequence: int) -> Sequence[Any]:
    """Up to a page and one more."""
    return tx.execute(_CHANGES, {"dataset": dataset_uid, "after": sequence, "most": PAGE + 1}).all()


def bodies(tx: Connection, dataset_uid: str, sequences: list[int]) -> Sequence[Any]:
    return tx.execute(_BODIES, {"dataset": dataset_uid, "sequences": sequences}).all()
