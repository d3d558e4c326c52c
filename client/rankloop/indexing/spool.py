"""Holds an input on disk while it is checked and compared, so that memory doesn't grow with it."""

import sqlite3
from collections.abc import Iterator, Mapping
from enum import IntEnum
from typing import Any, NamedTuple

import msgspec

from rankloop.errors import BadInput

MAX_DATA_BYTES = 1 << 20

_TABLES = """
    CREATE TABLE raw (place TEXT, fields BLOB);
    CREATE TABLE records (id TEXT UNIQUE, place TEXT, data BLOB);
    CREATE TABLE objects (id TEXT UNIQUE, place TEXT, data BLOB);
    CREATE TABLE stored (id TEXT PRIMARY KEY, fate INTEGER) WITHOUT ROWID;
"""
_encode = msgspec.json.Encoder(order="sorted").encode
_decode = msgspec.json.Decoder(dict[str, Any]).decode


class Fate(IntEnum):
    """What becomes of an object that the collection holds."""

    SAME = 0
    CHANGED = 1
    REPLACED = 2
    """Its record is in the input, but this passage of it no longer is."""
    GONE = 3


class Entry(NamedTuple):
    id: str
    place: str
    data: bytes
    """JSON, with sorted keys."""

    def fields(self) -> dict[str, Any]:
        return _decode(self.data)


class Spool:
    """Raw records, then records by their own ids, then the data objects that they make."""

    def __init__(self) -> None:
        # With no name, SQLite makes a private file that is gone however the process ends.
        self._db = sqlite3.connect("")
        self._db.executescript(_TABLES)

    def close(self) -> None:
        self._db.close()

    def add_raw(self, place: str, fields: Mapping[str, Any]) -> None:
        self._db.execute("INSERT INTO raw VALUES (?, ?)", (place, _encode(fields)))

    def raw(self) -> Iterator[Entry]:
        return self._entries("SELECT '', place, fields FROM raw")

    def add_record(self, own_id: str, place: str, data: Mapping[str, Any]) -> bool:
        """False for a copy of an earlier record. Another record with its id is refused."""
        encoded = _encode(data)
        insert = "INSERT OR IGNORE INTO records VALUES (?, ?, ?)"
        if self._db.execute(insert, (own_id, place, encoded)).rowcount:
            return True
        [earlier] = self._entries("SELECT * FROM records WHERE id = ?", own_id)
        if earlier.data != encoded:
            raise BadInput(
                f"The id {own_id[:60]!r} is a duplicate: {earlier.place} has it too. If another "
                "field is the id, name it with --id-field; if none is, give --id-field ''."
            )
        return False

    def records(self, every: int = 1) -> Iterator[Entry]:
        return self._entries("SELECT * FROM records WHERE rowid % ? = 0", every)

    def add_object(self, object_id: str, place: str, data: Mapping[str, Any]) -> None:
        encoded = _encode(data)
        if len(encoded) > MAX_DATA_BYTES:
            raise BadInput(f"{place}: The record passes 1 MiB. --chunk splits long texts.")
        self._db.execute(
            "INSERT OR IGNORE INTO objects VALUES (?, ?, ?)", (object_id, place, encoded)
        )

    def forget_stored(self) -> None:
        self._db.execute("DELETE FROM stored")

    def compare(self, object_id: str, own_id: str, data: Mapping[str, Any]) -> None:
        """Notes the fate of an object that the collection holds."""
        if wanted := next(self._entries("SELECT * FROM objects WHERE id = ?", object_id), None):
            fate = Fate.SAME if wanted.data == _encode(data) else Fate.CHANGED
        else:
            known = self._db.execute("SELECT 1 FROM records WHERE id = ?", (own_id,)).fetchone()
            fate = Fate.REPLACED if known else Fate.GONE
        self._db.execute("INSERT INTO stored VALUES (?, ?)", (object_id, fate))

    def count(self, fate: Fate | None) -> int:
        """How many objects have this fate. None counts the new ones."""
        if fate is None:
            query = "SELECT count(*) FROM objects WHERE id NOT IN (SELECT id FROM stored)"
            return int(self._db.execute(query).fetchone()[0])
        query = "SELECT count(*) FROM stored WHERE fate = ?"
        return int(self._db.execute(query, (fate,)).fetchone()[0])

    def new(self) -> Iterator[Entry]:
        return self._entries("SELECT * FROM objects WHERE id NOT IN (SELECT id FROM stored)")

    def having(self, fate: Fate) -> Iterator[Entry]:
        return self._entries(
            "SELECT id, coalesce(place, ''), coalesce(data, x'') "
            "FROM stored LEFT JOIN objects USING (id) WHERE fate = ?",
            fate,
        )

    def _entries(self, query: str, *parameters: object) -> Iterator[Entry]:
        return map(Entry._make, self._db.execute(query, parameters))
