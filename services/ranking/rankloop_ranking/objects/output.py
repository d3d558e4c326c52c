"""The parts of an object that a request asks for, and the message that holds them."""

from collections.abc import Iterable
from typing import Any

import msgspec

from rankloop.ranking.v1.data_object_pb2 import DataObject
from rankloop.ranking.v1.search_pb2 import OutputFields
from rankloop_common.errors import InvalidArgument
from rankloop_ranking import structs
from rankloop_ranking.collections.definition import Definition
from rankloop_ranking.objects.store import Stored, etag_text
from rankloop_ranking.objects.vectors import Vectors

MAX_NAMES = 1024
METADATA = frozenset({"create_time", "update_time", "etag"})
EVERYTHING = OutputFields(data_fields=["*"], vector_fields=["*"], metadata_fields=["*"])

Body = Stored | bytes | None
"""As much of an object as an output wants: its row, the JSON of its data, or nothing."""

_ALWAYS_THERE = ("name", "data_object_id")
_Paths = dict[str, "_Paths | None"]
"""Keys, each with the paths below it, or with None for its whole value."""


class Output:
    """The union of some `OutputFields`. `collection` is the name that the caller used."""

    def __init__(
        self,
        collection: str,
        definition: Definition,
        asked: Iterable[OutputFields] = (),
        where: str = "output_fields",
    ) -> None:
        self._prefix = f"{collection}/dataObjects/"
        data, vectors, metadata = set[str](), set[str](), set[str]()
        for each in asked:
            lists = each.data_fields, each.vector_fields, each.metadata_fields
            if max(map(len, lists)) > MAX_NAMES:
                raise InvalidArgument(f"{where}: a list has at most {MAX_NAMES:,} names.")
            for union, names in zip((data, vectors, metadata), lists, strict=True):
                union.update(names)
        if unknown := metadata.difference(METADATA, _ALWAYS_THERE, "*"):
            raise InvalidArgument(
                f"{where}.metadata_fields: takes create_time, update_time, etag or *, "
                f"not `{min(unknown)[:200]}`."
            )
        self._paths = None if "*" in data else _tree(data)
        self._metadata = METADATA if "*" in metadata else METADATA & metadata
        self._slots = [
            definition.slot(name, f"{where}.vector_fields")
            for name in (definition.slots if "*" in vectors else vectors)
        ]
        self.wants_data = bool(data)
        self.wants_row = bool(self._slots or self._metadata)
        """Whether it takes more than an object's id and data."""

    def fill(self, message: DataObject, id: str, body: Body) -> DataObject:
        message.name, message.data_object_id = self._prefix + id, id
        if body and self.wants_data:
            data = msgspec.json.decode(body.data if isinstance(body, Stored) else body)
            structs.fill(message.data, data if self._paths is None else _kept(data, self._paths))
        if isinstance(body, Stored):
            self._add_the_rest(message, body)
        return message

    def of(self, row: Stored) -> DataObject:
        return self.fill(DataObject(), row.id, row)

    def _add_the_rest(self, message: DataObject, row: Stored) -> None:
        if self._slots:
            vectors = Vectors.unpack(row.vectors)
            for slot in self._slots:
                vectors.show(slot, message.vectors)
        if "etag" in self._metadata:
            message.etag = etag_text(row.etag)
        if "create_time" in self._metadata:
            message.create_time.FromDatetime(row.create_time)
        if "update_time" in self._metadata:
            message.update_time.FromDatetime(row.update_time)


def _tree(paths: Iterable[str]) -> _Paths:
    root: _Paths = {}
    for path in paths:
        *parents, last = path.split(".", structs.MAX_DEPTH)
        node: _Paths | None = root
        for parent in parents:
            node = None if node is None else node.setdefault(parent, {})
        if node is not None:
            node[last] = None
        root[path] = None  # A key may itself hold dots.
    return root


def _kept(value: Any, paths: _Paths) -> Any:
    """The part of an object, or of each object in a list, that the paths lead to."""
    if isinstance(value, list):
        items = [_kept(item, paths) for item in value if isinstance(item, dict | list)]
        return items if any(items) else []
    kept = {}
    for key in value.keys() & paths.keys():
        item, below = value[key], paths[key]
        if below is None:
            kept[key] = item
        elif isinstance(item, dict | list) and (part := _kept(item, below)):
            kept[key] = part
    return kept
