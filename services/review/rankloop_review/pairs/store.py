"""Reads and writes the rows of pairs and of their sources."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence, Set

from sqlalchemy import ColumnElement, Connection, delete, func, select, update

from rankloop.review.v1.pair_pb2 import Pair, PairList
from rankloop_common.calls import Call
from rankloop_review.errors import PairNotFound
from rankloop_review.listing import Listing, searchable
from rankloop_review.pairs.rules import Draft, Key, Known, Stored
from rankloop_review.pairs.shapes import PairFilters
from rankloop_review.tables import Query, Record, datasets, pairs, sources

_SHOWN = ("id", "anchor", "positive", "negative", "tags", "origin", "revision", "created_at")

# The keys hold the dataset. Each LIMIT keeps the work to one probe of an index for each draft.
_LOOK_UP = """
SELECT draft.positive_key, draft.negative_key, equal.id, equal.tags,
    (SELECT true FROM pairs WHERE positive_key = draft.negative_key AND id <> %(but)s LIMIT 1),
    (SELECT true FROM pairs WHERE negative_key = draft.positive_key AND negative_key <> ''
                              AND id <> %(but)s LIMIT 1)
FROM unnest(%(positives)b::bytea[], %(negatives)b::bytea[]) AS draft (positive_key, negative_key)
LEFT JOIN LATERAL (
    SELECT id, tags FROM pairs
    WHERE (positive_key, negative_key) = (draft.positive_key, draft.negative_key)
      AND id <> %(but)s LIMIT 1
) AS equal ON true
"""
_INSERT = """
INSERT INTO pairs (dataset_uid, origin, tags,
                   positive_key, negative_key, anchor, positive, negative, searchable)
SELECT %s, %s, %b::bytea[],
       positive_key, negative_key, anchor, positive, nullif(negative, ''), searchable
FROM unnest(%b::bytea[], %b::bytea[], %b::bytea[], %b::bytea[], %b::bytea[], %b::text[])
    WITH ORDINALITY AS draft (positive_key, negative_key, anchor, positive, negative, searchable, n)
ORDER BY n
RETURNING id
"""
_ADD_SOURCES = """
INSERT INTO sources (event_id, pair_id, positive_rank, negative_rank)
SELECT %b, * FROM unnest(%t::integer[], %t::smallint[], %t::smallint[])
"""
_ADD_TAGS = """
UPDATE pairs SET tags = ARRAY(SELECT DISTINCT unnest(tags || %b::bytea[])), revision = revision + 1
WHERE id = ANY(%b::integer[])
"""


def get(tx: Connection, dataset_uid: str, pair_id: int) -> Pair:
    rows = tx.execute(_rows(dataset_uid).where(pairs.c.id == pair_id)).all()
    if not rows:
        raise PairNotFound
    return _messages(tx, rows)[0]


def page(tx: Connection, call: Call, asked: PairFilters) -> PairList:
    dataset_uid = call.access.dataset_uid
    filters: list[ColumnElement[bool]] = []
    if asked.tag:
        filters.append(pairs.c.tags.contains([asked.tag]))
    if asked.origin:
        filters.append(pairs.c.origin == asked.origin)
    if asked.anchor:
        filters.append(pairs.c.anchor == asked.anchor)
    counter = select(datasets.c.pairs).where(datasets.c.uid == dataset_uid)
    listing = Listing(
        f"pairs {dataset_uid}",
        _rows(dataset_uid),
        pairs.c.id,
        pairs.c.searchable,
        _holds,
        counter,
        call,
    )
    rows, cursor, total = listing.page(tx, asked, filters, asked.q)
    return PairList(data=_messages(tx, rows), next_cursor=cursor, total_count=total)


def chosen_for_export(dataset_uid: str, tag: str | None, only: str | None) -> ColumnElement[bool]:
    chosen = pairs.c.dataset_uid == dataset_uid
    if tag:
        chosen &= pairs.c.tags.contains([tag])
    if only:
        chosen &= pairs.c.negative.is_(None) if only == "pairs" else pairs.c.negative.is_not(None)
    return chosen


def look_up(tx: Connection, drafts: Sequence[Draft], *, but: int = 0) -> Known:
    """What the pairs, other than the one with the id `but`, say about the drafts' texts."""
    known = Known()
    asked = {
        "positives": [each.key.positive for each in drafts],
        "negatives": [each.key.negative for each in drafts],
        "but": but,
    }
    for row in tx.exec_driver_sql(_LOOK_UP, asked).all():
        positive, negative, pair_id, tags, negative_is_positive, positive_is_negative = row
        if pair_id:
            known.equal[Key(positive, negative)] = Stored(
                pair_id, frozenset(map(bytes.decode, tags))
            )
        if negative_is_positive:
            known.positives.add(negative)
        if positive_is_negative:
            known.negatives.add(positive)
    return known


def add(
    tx: Connection, dataset_uid: str, drafts: Collection[Draft], origin: str, tags: Set[str]
) -> list[int]:
    """The new pairs' ids, which rise in the order of `drafts`."""
    values = (
        (*each.key, *map(str.encode, _texts(each)), searchable(*_texts(each))) for each in drafts
    )
    columns = map(list, zip(*values, strict=True))
    shared = (dataset_uid, origin, [*map(str.encode, tags)])
    return sorted(tx.exec_driver_sql(_INSERT, (*shared, *columns)).scalars())


def add_tags(tx: Connection, pair_ids: list[int], tags: Set[str]) -> None:
    tx.exec_driver_sql(_ADD_TAGS, ([*map(str.encode, tags)], pair_ids))


def add_sources(tx: Connection, event_id: str, drafts: Mapping[int, Draft]) -> None:
    positives = [each.positive_rank for each in drafts.values()]
    negatives = [each.negative_rank for each in drafts.values()]
    tx.exec_driver_sql(_ADD_SOURCES, (event_id.encode(), list(drafts), positives, negatives))


def replace(tx: Connection, pair_id: int, draft: Draft, tags: Set[str]) -> None:
    tx.execute(
        update(pairs)
        .where(pairs.c.id == pair_id)
        .values(
            positive_key=draft.key.positive,
            negative_key=draft.key.negative,
            anchor=draft.anchor,
            positive=draft.positive,
            negative=draft.negative,
            searchable=searchable(*_texts(draft)),
            tags=list(tags),
            revision=pairs.c.revision + 1,
        )
    )


def remove(tx: Connection, dataset_uid: str, pair_id: int) -> list[str]:
    """Gives the tags that the pair had."""
    statement = delete(pairs).where(pairs.c.dataset_uid == dataset_uid, pairs.c.id == pair_id)
    tags: list[str] | None = tx.scalar(statement.returning(pairs.c.tags))
    if tags is None:
        raise PairNotFound
    return tags


def _texts(draft: Draft) -> tuple[str, str, str]:
    return draft.anchor, draft.positive, draft.negative or ""


def _holds(piece: str) -> ColumnElement[bool]:
    """With no index to serve LIKE, `strpos` is the quicker."""
    return func.strpos(pairs.c.searchable, piece) > 0


def _rows(dataset_uid: str) -> Query:
    return select(*pairs.c[_SHOWN]).where(pairs.c.dataset_uid == dataset_uid)


def _messages(tx: Connection, rows: Sequence[Record]) -> list[Pair]:
    query = select(sources).where(sources.c.pair_id.in_([row.id for row in rows]))
    found = defaultdict(list)
    for pair_id, _, event_id, positive_rank, negative_rank in tx.execute(query.order_by("id")):
        found[pair_id].append(
            Pair.Source(event_id=event_id, positive_rank=positive_rank, negative_rank=negative_rank)
        )
    return [
        Pair(
            object="training_pair",
            sources=found[row.id],
            **{**row._asdict(), "tags": sorted(row.tags)},
        )
        for row in rows
    ]
