"""The rows of data objects. They travel in PostgreSQL's binary form, which SQLAlchemy lacks."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

import psycopg
from sqlalchemy import Connection, func, select

from rankloop_ranking.tables import objects

PAGE_BYTES = 16 << 20
PAGE_ROWS = 5000

# A long value's length is known without reading it, so only the rows that fit a page are read.
_PAGE = """
    SELECT id, etag, create_time, update_time, data, vectors FROM (
        SELECT *, sum(octet_length(data) + octet_length(vectors)) OVER (
            ORDER BY {key} ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        ) AS before
        FROM ({candidates}) AS candidates
    ) AS sized WHERE coalesce(before, 0) < %(bytes)s ORDER BY {key}
"""
_PAGE_AFTER = _PAGE.format(
    key="id",
    candidates="""
        SELECT * FROM objects WHERE collection_uid = %(uid)s AND id > %(after)s
        ORDER BY id LIMIT %(rows)s
    """,
)
_PAGE_OF_IDS = _PAGE.format(
    key="place",
    candidates="""
        SELECT found.*, place
        FROM unnest(%(ids)s::text[]) WITH ORDINALITY AS asked (id, place), LATERAL (
            SELECT * FROM objects WHERE collection_uid = %(uid)s AND id = asked.id LIMIT 1
        ) AS found
    """,
)
_COPY = """
    COPY objects (collection_uid, id, etag, create_time, update_time, data, vectors)
    FROM STDIN (FORMAT BINARY)
"""
_COPY_TYPES = ("uuid", "text", "int8", "timestamptz", "timestamptz", "bytea", "bytea")


class Stored(NamedTuple):
    """`data` is JSON, and `vectors` is a packed `Vectors`."""

    id: str
    etag: int
    create_time: datetime
    update_time: datetime
    data: bytes
    vectors: bytes

    @property
    def size(self) -> int:
        return len(self.data) + len(self.vectors)


def etag_text(etag: int) -> str:
    return f"{etag:016x}"


def all_pages(tx: Connection, uid: str) -> Iterator[list[Stored]]:
    """Every object, a bounded page at a time."""
    after = ""
    while page := page_after(tx, uid, after):
        yield page
        after = page[-1].id


def page_after(connection: Connection, uid: str, after: str) -> list[Stored]:
    return _page(connection, _PAGE_AFTER, uid=uid, after=after, rows=PAGE_ROWS)


def pages(connection: Connection, uid: str, ids: Sequence[str]) -> Iterator[list[Stored]]:
    """Those of `ids` that exist, in that order and a bounded page at a time."""
    start = 0
    while start < len(ids):
        page, covered = first_page(connection, uid, ids[start : start + PAGE_ROWS])
        start += covered
        if page:
            yield page


def first_page(connection: Connection, uid: str, ids: Sequence[str]) -> tuple[list[Stored], int]:
    """The first of `pages`, and how many of the ids it has got through."""
    asked = list(ids[:PAGE_ROWS])
    page = _page(connection, _PAGE_OF_IDS, uid=uid, ids=asked)
    is_cut = sum(row.size for row in page) >= PAGE_BYTES
    return page, asked.index(page[-1].id) + 1 if is_cut else len(asked)


def etags(connection: Connection, uid: str, ids: Collection[str]) -> dict[str, int]:
    """Those of the ids that exist."""
    query = "SELECT id, etag FROM objects WHERE collection_uid = %s AND id = ANY(%s)"
    return dict(_run(connection, query, (uid, list(ids))).fetchall())


def ids_after(connection: Connection, uid: str, after: str, limit: int) -> list[str]:
    statement = select(objects.c.id).where(objects.c.collection_uid == uid, objects.c.id > after)
    return list(connection.scalars(statement.order_by(objects.c.id).limit(limit)))


def some_ids(connection: Connection, uid: str, limit: int, among_first: int) -> list[str]:
    """A random choice, as etags are random."""
    first = select(*objects.c["id", "etag"]).filter_by(collection_uid=uid).order_by(objects.c.id)
    pool = first.limit(among_first).subquery()
    return list(connection.scalars(select(pool.c.id).order_by(pool.c.etag).limit(limit)))


def count(connection: Connection, uid: str) -> int:
    statement = select(func.count()).where(objects.c.collection_uid == uid)
    return connection.execute(statement).scalar_one()


def total_bytes(connection: Connection, uid: str) -> int:
    size = func.octet_length(objects.c.data) + func.octet_length(objects.c.vectors)
    return connection.scalar(select(func.sum(size)).where(objects.c.collection_uid == uid)) or 0


def insert(tx: Connection, uid: str, rows: Iterable[Stored]) -> None:
    owner = UUID(uid)
    with _driver(tx).cursor() as cursor, cursor.copy(_COPY) as copy:
        copy.set_types(_COPY_TYPES)
        for row in rows:
            copy.write_row((owner, *row))


def delete(tx: Connection, uid: str, ids: Collection[str]) -> None:
    _run(tx, "DELETE FROM objects WHERE collection_uid = %s AND id = ANY(%s)", (uid, list(ids)))


def _page(connection: Connection, query: str, **values: object) -> list[Stored]:
    return [*map(Stored._make, _run(connection, query, values | {"bytes": PAGE_BYTES}).fetchall())]


def _run(connection: Connection, query: str, values: Any) -> psycopg.Cursor[Any]:
    return _driver(connection).execute(query, values, binary=True)


def _driver(connection: Connection) -> psycopg.Connection[Any]:
    driver = connection.connection.driver_connection
    assert isinstance(driver, psycopg.Connection)
    return driver
