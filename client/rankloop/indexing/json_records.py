"""Finds the records in a JSON file, and streams them."""

import codecs
from collections.abc import Iterator
from typing import Any, BinaryIO

import ijson

from rankloop.errors import BadInput

# What APIs wrap an answer in. Any other key with an object as its value may be a record's id.
_ENVELOPES = ("data", "hits", "payload", "response", "result", "results")


def json_records(file: BinaryIO) -> Iterator[dict[str, Any]]:
    number = 0
    try:
        for number, item in enumerate(_items(file), 1):
            if not isinstance(item, dict):
                raise BadInput(f"record {number}: It is not a JSON object.")
            yield item
    except (ijson.JSONError, UnicodeDecodeError) as error:
        # The parser's words go on to quote the text at fault.
        cause = str(error).removeprefix("b'").rpartition("(right here)")[0][:200] or error
        where = f" after record {number}" if number else ""
        raise BadInput(f"The file is not valid JSON in UTF-8{where}: {cause}") from error


def _items(file: BinaryIO) -> Iterator[Any]:
    """The items of an array, of the one array in an object, of an object of records by id, or
    else the objects that follow one another."""
    events = ijson.parse(_NanAsNull(file), multiple_values=True)
    prefix: str | None = "item" if next(events)[1] == "start_array" else _where_records_are(events)
    if prefix is not None:
        yield from ijson.items(_NanAsNull(file), prefix, multiple_values=True)
        return
    for key, record in ijson.kvitems(_NanAsNull(file), ""):
        if record and all(map(str.isdecimal, record)):
            raise BadInput('It holds columns, not records. In pandas, save with orient="records".')
        yield {"id": key, **record}


def _where_records_are(events: Iterator[tuple[str, str, Any]]) -> str | None:
    """Reads the first object, and gives the records' prefix, or None if they are its values."""
    key, lists, kinds, has_id = "", set(), set(), False
    array = None
    for prefix, event, value in events:
        if (prefix, event) == ("", "end_map"):
            break
        if event == "map_key" and not prefix:
            key, has_id = value, has_id or value.lower() in ("id", "_id")
        elif event == "map_key" and prefix == key and key.lower() in _ENVELOPES:
            array = f"{key}.{value}"
        elif prefix == key and not event.startswith(("end", "map")):
            kinds.add(event)
            array = key
        elif event == "start_map" and prefix == f"{array}.item":
            lists.add(prefix)
    if next(events, None):
        return ""
    if len(lists) + has_id > 1:
        raise BadInput("It isn't clear which objects are the records. Save them as one JSON array.")
    return lists.pop() if lists else None if kinds == {"start_map"} else ""


class _NanAsNull:
    """A file from its start, for a parser that knows neither a byte order mark nor the NaN that
    Python writes for a missing value."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._quotes = 0
        file.seek(0)
        file.seek(len(codecs.BOM_UTF8) * (file.read(3) == codecs.BOM_UTF8))

    def read(self, size: int) -> bytes:
        chunk = bytearray(self._file.read(size))
        while chunk.endswith((b"\\", b"N", b"Na")) and (more := self._file.read(1)):
            chunk += more
        pieces = []
        for place, piece in enumerate(bytes(chunk).split(b"NaN")):
            if place:
                pieces.append(b"NaN" if self._quotes % 2 else b"null")
            pieces.append(piece)
            self._quotes += piece.replace(b"\\\\", b"").replace(b'\\"', b"").count(b'"')
        return b"".join(pieces)
