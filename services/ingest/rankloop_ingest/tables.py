"""Ingest's tables. Users' text is stored as bytes, since `text` can't hold U+0000."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    DateTime,
    ForeignKey,
    ForeignKeyConstraint,
    Identity,
    Index,
    Integer,
    LargeBinary,
    SmallInteger,
    Table,
    Text,
    UniqueConstraint,
    Uuid,
    func,
    text,
)

from rankloop_common.database import new_metadata

metadata = new_metadata()
Uid = Uuid(as_uuid=False)
Time = DateTime(timezone=True)

LIMITS = (
    "requests_per_utc_minute",
    "events_per_utc_minute",
    "max_retained_events",
    "max_retained_text_bytes",
    "max_training_examples",
    "max_tags_per_pair",
)


def _required(name: str, kind: Any, *more: Any, **options: Any) -> Column[Any]:
    return Column(name, kind, *more, nullable=False, **options)


def _random_uid() -> Column[str]:
    return Column("uid", Uid, primary_key=True, server_default=func.gen_random_uuid())


def _counter(name: str) -> Column[int]:
    return _required(name, BigInteger, server_default="0")


def _within(parent: str) -> ForeignKey:
    return ForeignKey(parent, ondelete="CASCADE")


accounts = Table(
    "accounts",
    metadata,
    _random_uid(),
    _required("slug", Text, unique=True),
    _required("operator", Boolean, server_default="false"),
    Column("password_hash", Text),
    Index("accounts_one_operator", "operator", unique=True, postgresql_where=text("operator")),
)

projects = Table(
    "projects",
    metadata,
    _random_uid(),
    _required("id", Integer, Identity()),
    _required("account_uid", Uid, _within("accounts.uid")),
    _required("slug", Text),
    _required("search_feedback", Boolean, server_default="true"),
    UniqueConstraint("account_uid", "slug"),
)

# Keys, sessions and sign-in links. A revoked key stays, expired, so that a deployment's configured
# operator key can't come back at the next start.
credentials = Table(
    "credentials",
    metadata,
    Column("id", Integer, Identity(), primary_key=True),
    _required("kind", Text),
    _required("hash", LargeBinary, unique=True),
    _required("account_uid", Uid, _within("accounts.uid"), index=True),
    _required("scope", Text, server_default="all"),
    Column("project_uid", Uid, _within("projects.uid"), index=True),
    Column("from_key_id", Integer, _within("credentials.id"), index=True),
    _required("name", LargeBinary, server_default=""),
    _required("prefix", Text, server_default=""),
    _required("created_at", Time, server_default=func.now()),
    Column("expires_at", Time),
    CheckConstraint("kind IN ('key', 'session', 'link')", "credentials_kind"),
    CheckConstraint("scope IN ('report', 'search', 'all')", "credentials_scope"),
)

# By slug, whether or not the account exists, so that being slowed down doesn't tell.
sign_in_attempts = Table(
    "sign_in_attempts",
    metadata,
    Column("slug", Text, primary_key=True),
    _required("failures", Integer),
    _required("retry_at", Time),
)

models = Table(
    "models",
    metadata,
    Column("project_uid", Uid, _within("projects.uid"), primary_key=True),
    Column("slug", Text, primary_key=True),
    _required("id", Integer, Identity()),
    _required("revision", Integer, server_default="1"),
)

model_revisions = Table(
    "model_revisions",
    metadata,
    Column("project_uid", Uid, primary_key=True),
    Column("slug", Text, primary_key=True),
    Column("revision", Integer, primary_key=True),
    Column("source", LargeBinary),
    ForeignKeyConstraint(["project_uid", "slug"], list(models.primary_key), ondelete="CASCADE"),
)

# Every change to a dataset's events locks its row. So the limits are exact, and the order of
# `sequence` is the order of commits.
datasets = Table(
    "datasets",
    metadata,
    _random_uid(),
    _required("id", Integer, Identity(), unique=True),
    _required("project_uid", Uid, _within("projects.uid"), index=True),
    _required("name", LargeBinary),
    *(_required(name, BigInteger) for name in LIMITS),
    _required("settings_revision", Integer, server_default="1"),
    _counter("sequence"),
    Column("head_uid", Uid),
    Column("changed_at", Time),
    _counter("pruned_through"),
    Column("minute", Time),
    _counter("minute_requests"),
    _counter("minute_events"),
    _counter("retained_events"),
    _counter("retained_text_bytes"),
    CheckConstraint("retained_events >= 0 AND retained_text_bytes >= 0", "datasets_retained"),
)

# No foreign key: a deleted dataset's events are purged in the background.
events = Table(
    "events",
    metadata,
    Column("dataset_uid", Uid, primary_key=True),
    Column("sequence", BigInteger, primary_key=True),
    _required("uid", Uid),
    _required("received_at", Time),
    _required("model_revision", Integer),
    _required("text_bytes", Integer),
    _required("result_count", SmallInteger),
    _required("event_id", Text(collation="C")),
    _required("model", Text),
    _required("digest", LargeBinary),
    _required("query", LargeBinary),
    _required("body", LargeBinary),
    UniqueConstraint("dataset_uid", "event_id"),
)

tombstones = Table(
    "tombstones",
    metadata,
    Column("dataset_uid", Uid, primary_key=True),
    Column("sequence", BigInteger, primary_key=True),
    _required("uid", Uid),
    _required("event_sequence", BigInteger),
    _required("event_uid", Uid),
    _required("erased_at", Time, server_default=func.now(), index=True),
    UniqueConstraint("dataset_uid", "event_sequence"),
)

# The ids of deleted projects and datasets, for the other services to purge theirs by.
deletions = Table(
    "deletions",
    metadata,
    Column("uid", Uid, primary_key=True),
    _required("purged", Boolean),
    Index("deletions_pending", "uid", postgresql_where=text("NOT purged")),
)
