"""An object's `data` as the fields of a document.

A schema can grow, or declare endlessly many paths, so no path gets a field of its own. Every value
goes into one of a few fields, behind a label that stands for its path.
"""

import struct
from base64 import urlsafe_b64encode
from collections import Counter
from collections.abc import Iterable
from functools import reduce
from hashlib import blake2b
from socket import AF_INET6, inet_ntop
from typing import Any

import msgspec

from rankloop_ranking.index.analysis import Analyzer
from rankloop_ranking.index.opensearch.cluster import Json

SMALL_DATA_BYTES = 16 << 10
"""Data up to this size can come back with a search's hits, a thousand of which stay small."""
LENGTH_BITS = 24

_STORED = {"type": "text", "index": False, "store": True}
FIELDS: Json = {
    "id": {"type": "keyword"},
    "data": _STORED,
    "large_data": _STORED,
    # A key for each path that exists, and for each value at it.
    "keys": {"type": "keyword", "doc_values": False},
    # An address is the one sortable type with room for both a label and a double.
    "numbers": {"type": "ip", "doc_values": False},
    "strings": {"type": "binary", "doc_values": True},
    # The terms are ours, and a match scores how often it occurs. See `text`.
    "terms": {
        "type": "text",
        "analyzer": "whitespace",
        "similarity": "repeats",
        "norms": False,
        "position_increment_gap": 1,
    },
    "lengths": {"type": "long", "index": False},
}
SIMILARITIES: Json = {"repeats": {"type": "scripted", "script": {"source": "return doc.freq;"}}}

# The tokenizer splits anything past 255 UTF-16 units.
_LONGEST_TERM = 100
_SIGN, _ALL_BITS = 1 << 63, (1 << 64) - 1


class Label(bytes):
    """Stands for a path."""

    @classmethod
    def of(cls, path: str) -> "Label":
        return reduce(cls.child, path.split("."), ROOT)

    def child(self, name: str) -> "Label":
        return Label(_digest(self + name.encode()))

    @property
    def key(self) -> str:
        """Of the objects that hold anything but null here."""
        return _printed(self)

    @property
    def number(self) -> int:
        """The high bits of this path's entry in `lengths`."""
        return int.from_bytes(self[:5], signed=True)

    def key_of(self, value: str | float | bool) -> str:
        if isinstance(value, str):
            exact = b"s" + value.encode()
        else:
            exact = b"b%d" % value if isinstance(value, bool) else b"n" + _sortable(value)
        return _printed(_digest(self + b"\xff" + exact))  # No name has this byte.

    def address_of(self, number: float) -> str:
        return inet_ntop(AF_INET6, self[:8] + _sortable(number))

    def phrase_of(self, terms: Iterable[str]) -> str:
        prefix = self.key[:8]
        return " ".join(
            [
                prefix + (term if len(term) <= _LONGEST_TERM else _printed(_digest(term.encode())))
                for term in terms
            ]
        )


ROOT = Label(bytes(12))


def document(id: str, data: bytes, analyzer: Analyzer) -> Json:
    contents = _Contents(analyzer)
    contents.add(ROOT, msgspec.json.decode(data), listed=False)
    return {
        "id": id,
        "data" if len(data) <= SMALL_DATA_BYTES else "large_data": data.decode(),
        "keys": contents.keys,
        "numbers": contents.numbers,
        "strings": contents.strings,
        "terms": contents.terms,
        "lengths": [
            (label.number << LENGTH_BITS) + length for label, length in contents.lengths.items()
        ],
    }


class _Contents:
    def __init__(self, analyzer: Analyzer) -> None:
        self._analyzer = analyzer
        self.keys, self.numbers = set[str](), set[str]()
        self.strings, self.terms = list[bytes](), list[str]()
        self.lengths = Counter[Label]()

    def add(self, label: Label, value: Any, listed: bool) -> None:
        """`listed` says that there is a list on the way to this value."""
        if value is None:
            return
        self.keys.add(label.key)
        if isinstance(value, dict):
            for name, item in value.items():
                if "." not in name:  # No path leads to such a key.
                    self.add(label.child(name), item, listed)
        elif isinstance(value, list):
            for item in value:
                self.add(label, item, listed=True)
        else:
            self.keys.add(label.key_of(value))
            if isinstance(value, str):
                self._add_text(label, value, listed)
            elif not isinstance(value, bool):
                self.numbers.add(label.address_of(value))

    def _add_text(self, label: Label, text: str, listed: bool) -> None:
        if not listed:
            self.strings.append((label.key + text).encode())
        if words := self._analyzer.words(text):
            self.terms.append(label.phrase_of(self._analyzer.stems(words)))
            self.lengths[label] += len(words)


def _digest(content: bytes) -> bytes:
    return blake2b(content, digest_size=len(ROOT)).digest()


def _printed(digest: bytes) -> str:
    return urlsafe_b64encode(digest).decode()


def _sortable(number: float) -> bytes:
    """Bytes in the order of the numbers. Adding zero makes -0.0 equal to it."""
    bits = int.from_bytes(struct.pack(">d", number + 0.0))
    return (bits ^ (_ALL_BITS if bits & _SIGN else _SIGN)).to_bytes(8)
