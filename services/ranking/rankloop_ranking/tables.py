"""The ranking database. Users' text is kept as bytes, since `text` can't hold U+0000."""

from sqlalchemy import (
    ARRAY,
    BigInteger,
    Boolean,
    Column,
    Date,
    DateTime,
    Double,
    ForeignKey,
    Integer,
    LargeBinary,
    Table,
    Text,
    UniqueConstraint,
    Uuid,
)

from rankloop_common.database import new_metadata

metadata = new_metadata()
_UID = Uuid(as_uuid=False)
_ID = Text(collation="C")
_TIME = DateTime(timezone=True)


def _owner(table: str) -> Column[str]:
    key = ForeignKey(f"{table}s.uid", ondelete="CASCADE")
    return Column(f"{table}_uid", _UID, key, primary_key=True)


projects = Table(
    "projects",
    metadata,
    Column("uid", _UID, primary_key=True),
    Column("enabled", Boolean, nullable=False),
    Column("language", Text, nullable=False),
)

# The allowance and the price are those at the period's last use.
periods = Table(
    "periods",
    metadata,
    _owner("project"),
    Column("start", _TIME, primary_key=True),
    Column("used_units", BigInteger, nullable=False),
    Column("free_units", BigInteger, nullable=False),
    Column("price", Double, nullable=False),
)

days = Table(
    "days",
    metadata,
    _owner("project"),
    Column("day", Date, primary_key=True),
    Column("used_units", BigInteger, nullable=False),
)

operations = Table(
    "operations",
    metadata,
    _owner("project"),
    Column("id", _ID, primary_key=True),
    Column("request_key", LargeBinary),
    Column("package", Text, nullable=False),
    Column("verb", Text, nullable=False),
    Column("target", Text, nullable=False),
    Column("result_type", Text, nullable=False),
    Column("result", LargeBinary, nullable=False),
    Column("create_time", _TIME, nullable=False, index=True),
    UniqueConstraint("project_uid", "request_key"),
)

# A deleted collection has no project, and waits to be swept.
collections = Table(
    "collections",
    metadata,
    Column("uid", _UID, primary_key=True),
    Column("project_uid", _UID, ForeignKey("projects.uid", ondelete="SET NULL")),
    Column("id", _ID, nullable=False),
    Column("message", LargeBinary, nullable=False),
    Column("pins", LargeBinary, nullable=False),
    Column("blend", LargeBinary),
    # Random, and new with each change of the three columns above or of the indexes.
    Column("revision", BigInteger, nullable=False),
    # The latest change. The stamp is random, which tells a rewound database from the one it was.
    Column("version", BigInteger, nullable=False),
    Column("stamp", BigInteger, nullable=False),
    UniqueConstraint("project_uid", "id"),
)

indexes = Table(
    "indexes",
    metadata,
    _owner("collection"),
    Column("id", _ID, primary_key=True),
    Column("field", Text, nullable=False),
    Column("message", LargeBinary, nullable=False),
)

# What one replica has trained for an approximate search, so that the others need not.
trainings = Table(
    "trainings",
    metadata,
    _owner("collection"),
    Column("field", Text, primary_key=True),
    Column("saved", LargeBinary, nullable=False),
)

# The objects up to `last_id` have the embedded fields that an operation added.
backfills = Table(
    "backfills",
    metadata,
    Column("operation_id", _ID, primary_key=True),
    _owner("collection"),
    Column("last_id", _ID, nullable=False),
    Column("due", _TIME, nullable=False),
)

# An index in OpenSearch. One with no role, or no collection, is dropped there when it is due.
cluster_indexes = Table(
    "cluster_indexes",
    metadata,
    Column("id", _UID, primary_key=True),
    Column("collection_uid", _UID, ForeignKey("collections.uid", ondelete="SET NULL")),
    # `building` or `serving`.
    Column("role", Text),
    # Whether it has the k-NN plugin's graphs. Null until it has been created.
    Column("knn", Boolean),
    # It no longer matches this database, and never will again.
    Column("lost", Boolean, nullable=False),
    # Searches of it see every change up to this one.
    Column("version", BigInteger, nullable=False),
    Column("stamp", BigInteger, nullable=False),
    Column("due", _TIME, nullable=False),
    UniqueConstraint("collection_uid", "role"),
)

# A collection's latest move to an engine. The index that it builds has its id.
moves = Table(
    "moves",
    metadata,
    _owner("collection"),
    Column("id", _UID, nullable=False),
    Column("engine", Text, nullable=False),
    Column("stage", Text, nullable=False),
    # The copy has got through the objects up to `last_id`.
    Column("last_id", _ID, nullable=False),
    Column("objects_done", BigInteger, nullable=False),
    Column("objects_total", BigInteger),
    Column("searches", Integer),
    Column("recall", Double),
    Column("problem", Text),
    Column("start_time", _TIME, nullable=False),
    Column("end_time", _TIME),
    # New each time that a replica takes it up. It is that replica's until it is due.
    Column("lease", _UID),
    Column("due", _TIME, nullable=False),
)

changes = Table(
    "changes",
    metadata,
    _owner("collection"),
    Column("version", BigInteger, primary_key=True),
    Column("stamp", BigInteger, nullable=False),
    Column("ids", ARRAY(Text), nullable=False),
)

# No foreign key: checking one would slow a bulk load, and every write locks its collection's row.
objects = Table(
    "objects",
    metadata,
    Column("collection_uid", _UID, primary_key=True),
    Column("id", _ID, primary_key=True),
    Column("etag", BigInteger, nullable=False),
    Column("create_time", _TIME, nullable=False),
    Column("update_time", _TIME, nullable=False),
    Column("data", LargeBinary, nullable=False),
    Column("vectors", LargeBinary, nullable=False),
)
