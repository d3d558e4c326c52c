"""Counts the pairs that have each tag, and holds a project to its number of distinct tags."""

from collections.abc import Mapping
from uuid import UUID

from sqlalchemy import BigInteger, Connection, delete, func, literal, select
from sqlalchemy.dialects.postgresql import insert

from rankloop.review.v1.pair_pb2 import TagList
from rankloop_review.datasets import Dataset
from rankloop_review.errors import TagLimitReached
from rankloop_review.pairs.rules import MAX_TAGS_PER_PROJECT
from rankloop_review.tables import Query, datasets, tags

_NEW = insert(tags)
_COUNT = _NEW.on_conflict_do_update(
    index_elements=tags.primary_key,
    set_={"pair_count": tags.c.pair_count + _NEW.excluded.pair_count},
).returning(tags.c.name, tags.c.pair_count)


def count(tx: Connection, dataset: Dataset, changes: Mapping[str, int]) -> None:
    """Records how many pairs of a locked dataset gained or lost each tag."""
    rows = [
        {"dataset_uid": dataset.uid, "name": name, "pair_count": change}
        for name, change in changes.items()
        if change
    ]
    counts = tx.execute(_COUNT, rows).all() if rows else []
    if any(pair_count == 0 for _, pair_count in counts):
        tx.execute(delete(tags).where(tags.c.dataset_uid == dataset.uid, tags.c.pair_count == 0))
    if any(pair_count == changes[name] for name, pair_count in counts):
        # A tag is new to this dataset. The project's other datasets may be adding theirs.
        _lock_project(tx, dataset.project_uid)
        if len(tx.execute(_in_use(dataset.project_uid)).all()) > MAX_TAGS_PER_PROJECT:
            raise TagLimitReached(f"A project holds at most {MAX_TAGS_PER_PROJECT} distinct tags.")


def of_project(tx: Connection, project_uid: str) -> TagList:
    rows = tx.execute(_in_use(project_uid).order_by(tags.c.name))
    found = [TagList.Tag(name=name, pair_count=pair_count) for name, pair_count in rows]
    return TagList(data=found, total_count=len(found))


def _lock_project(tx: Connection, project_uid: str) -> None:
    number = UUID(project_uid).int >> 65
    tx.execute(select(func.pg_advisory_xact_lock(literal(number, BigInteger))))


def _in_use(project_uid: str) -> Query:
    totals = select(tags.c.name, func.sum(tags.c.pair_count)).join(datasets).group_by(tags.c.name)
    return totals.where(datasets.c.project_uid == project_uid)
