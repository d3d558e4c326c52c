"""Review's tables."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    DateTime,
    Dialect,
    ForeignKey,
    Identity,
    Index,
    Integer,
    LargeBinary,
    Row,
    Select,
    SmallInteger,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
    Uuid,
    func,
    text,
)
from sqlalchemy.dialects.postgresql import ARRAY

from rankloop_common.database import new_metadata

metadata = new_metadata()
Uid = Uuid(as_uuid=False)

Query = Select[*tuple[Any, ...]]
Record = Row[*tuple[Any, ...]]


class Utf8(TypeDecorator[str]):
    """Users' text. It is stored as bytes, because PostgreSQL's `text` can't hold U+0000."""

    impl = LargeBinary
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> bytes | None:
        return None if value is None else value.encode()

    def process_result_value(self, value: bytes | None, dialect: Dialect) -> str | None:
        return None if value is None else value.decode()


def _counter(name: str) -> Column[int]:
    return Column(name, BigInteger, nullable=False, server_default="0")


def _dataset(*, primary_key: bool = False) -> Column[str]:
    owner = ForeignKey("datasets.uid", ondelete="CASCADE")
    return Column("dataset_uid", Uid, owner, nullable=False, primary_key=primary_key)


# Every write to a dataset's events, pairs or tags holds the lock on its row here.
datasets = Table(
    "datasets",
    metadata,
    Column("uid", Uid, primary_key=True),
    Column("project_uid", Uid, nullable=False, index=True),
    # The last of ingest's changes that is applied here.
    _counter("head_sequence"),
    Column("head_uid", Text, nullable=False, server_default=""),
    # How far ingest had pruned its tombstones when it gave that change.
    _counter("pruned_through"),
    # Counts the moves of the head, which may come back to where it once was.
    _counter("head_moves"),
    # Set while the changes are read again from the start: rows past the head may be stale.
    Column("rereading", Boolean, nullable=False, server_default="false"),
    # Events by state.
    _counter("unreviewed"),
    _counter("skipped"),
    _counter("promoted"),
    _counter("text_bytes"),
    _counter("pairs"),
    _counter("pairs_added"),
    CheckConstraint(
        "least(unreviewed, skipped, promoted, text_bytes, pairs) >= 0", "datasets_counts_check"
    ),
)

IN_INBOX = text("state = 'unreviewed'")
IN_HISTORY = text("state <> 'unreviewed'")

events = Table(
    "events",
    metadata,
    Column("uid", Uid, primary_key=True),
    _dataset(),
    Column("sequence", BigInteger, nullable=False),
    Column("event_id", Utf8, nullable=False),
    Column("model", Utf8, nullable=False),
    Column("query", Utf8, nullable=False),
    Column("searchable", Text, nullable=False),
    Column("received_at", DateTime(timezone=True), nullable=False),
    Column("result_count", SmallInteger, nullable=False),
    Column("text_bytes", Integer, nullable=False),
    Column("state", Text, nullable=False, server_default="unreviewed"),
    Column("revision", Integer, nullable=False, server_default="1"),
    Column("decided_at", DateTime(timezone=True)),
    # The rest is a promotion's. Its request is kept as a hash, so that written text can be deleted.
    Column("request_hash", LargeBinary),
    Column("positive_ranks", ARRAY(SmallInteger)),
    Column("negative_rank", SmallInteger),
    Column("has_negative", Boolean),
    Column("example_ids", ARRAY(Integer)),
    UniqueConstraint("dataset_uid", "event_id"),
    CheckConstraint("state IN ('unreviewed', 'skipped', 'promoted')", "events_state_check"),
    CheckConstraint("(state = 'unreviewed') = (decided_at IS NULL)", "events_decision_check"),
    CheckConstraint("(state = 'promoted') = (example_ids IS NOT NULL)", "events_promotion_check"),
    Index("events_inbox_idx", "dataset_uid", "sequence", postgresql_where=IN_INBOX),
    Index("events_history_idx", "dataset_uid", "sequence", postgresql_where=IN_HISTORY),
    Index(
        "events_search_idx",
        "dataset_uid",
        "searchable",
        postgresql_using="gin",
        postgresql_ops={"searchable": "gin_trgm_ops"},
    ),
)

pairs = Table(
    "pairs",
    metadata,
    Column("id", Integer, Identity(), primary_key=True),
    _dataset(),
    # Hashes of the dataset, the anchor and the text: a B-tree can't hold the texts themselves.
    Column("positive_key", LargeBinary, nullable=False),
    # Empty if there is no negative.
    Column("negative_key", LargeBinary, nullable=False),
    Column("origin", Text, nullable=False),
    Column("revision", Integer, nullable=False, server_default="1"),
    Column("created_at", DateTime(timezone=True), nullable=False, server_default=func.now()),
    Column("tags", ARRAY(Utf8), nullable=False),
    Column("anchor", Utf8, nullable=False),
    Column("positive", Utf8, nullable=False),
    Column("negative", Utf8),
    # It has no trigram index: over whole passages, one would cost far more than the import itself.
    Column("searchable", Text, nullable=False),
    UniqueConstraint("positive_key", "negative_key"),
    CheckConstraint("positive_key <> negative_key", "pairs_labels_check"),
    Index(None, "negative_key", postgresql_where=text("negative_key <> ''")),
    Index(None, "dataset_uid", "id"),
)

sources = Table(
    "sources",
    metadata,
    Column("pair_id", Integer, ForeignKey("pairs.id", ondelete="CASCADE"), primary_key=True),
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("event_id", Utf8, nullable=False),
    Column("positive_rank", SmallInteger),
    Column("negative_rank", SmallInteger),
)

# Only tags that some pair of the dataset has.
tags = Table(
    "tags",
    metadata,
    _dataset(primary_key=True),
    Column("name", Utf8, primary_key=True),
    Column("pair_count", Integer, nullable=False),
)
