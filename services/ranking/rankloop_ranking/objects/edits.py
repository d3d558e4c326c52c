"""What a create or an update makes of one object, on plain values."""

from dataclasses import dataclass
from typing import Any

import msgspec
from google.protobuf.field_mask_pb2 import FieldMask

from rankloop.ranking.v1.data_object_pb2 import DataObject
from rankloop_common.errors import InvalidArgument
from rankloop_ranking import masks, structs
from rankloop_ranking.collections.definition import Definition
from rankloop_ranking.objects import vectors
from rankloop_ranking.objects.vectors import Vectors

MAX_DATA_BYTES = 1 << 20

_SET_BY_THE_SERVICE = ("name", "data_object_id", "create_time", "update_time", "etag")


@dataclass(slots=True)
class Draft:
    """A valid object, before its templates are embedded."""

    data: dict[str, Any]
    json: bytes
    vectors: Vectors
    supplied: set[str]
    """The fields for which this very write brought a vector."""


class Edit:
    """One item of a request, read before any transaction. `where` is its place there: empty, or
    like `requests[3].`."""

    def __init__(
        self,
        id: str,
        sent: DataObject,
        definition: Definition,
        where: str = "",
        mask: FieldMask | None = None,
    ) -> None:
        self.id, self.etag, self.where, self._definition = id, sent.etag, where, definition
        self._data = structs.to_dict(sent.data, f"{where}data_object.data")
        self._vectors = vectors.supplied(sent.vectors, definition, f"{where}data_object.vectors")
        self._paths = masks.paths_of(mask, f"{where}update_mask") if mask else []

    def create(self) -> Draft:
        return self._draft(self._data, self._vectors, self._vectors.supplied)

    def update(self, data: dict[str, Any], kept: Vectors) -> Draft:
        """Changes the stored `data` and vectors in place."""
        definition, where, named = self._definition, f"{self.where}update_mask", set()
        replaces_all = False
        if not self._paths:
            data |= self._data
            named = self._vectors.supplied
        for steps in [["data"], ["vectors"]] if ["*"] in self._paths else self._paths:
            match steps:
                case ["data"]:
                    data = self._data
                case ["data", *inner]:
                    masks.replace(data, self._data, inner, where)
                case ["vectors"]:
                    named |= definition.slots.keys()
                    replaces_all = True
                case ["vectors", name]:
                    named.add(definition.slot(masks.spelling(name, definition.slots), where).name)
                case [name] if name in _SET_BY_THE_SERVICE:
                    pass
                case _:
                    raise masks.unknown_path(steps, where)
        for name in named:
            kept.take(self._vectors, name)
        supplied = named & self._vectors.supplied
        kept.removed = (kept.removed | named.intersection(definition.templates)) - supplied
        if replaces_all:  # What was not supplied is embedded, unless it has been.
            kept.removed.clear()
            kept.texts = {name: kept.texts[name] for name in kept.made}
        return self._draft(data, kept, supplied)

    def _draft(self, data: dict[str, Any], kept: Vectors, supplied: set[str]) -> Draft:
        json, where = msgspec.json.encode(data), f"{self.where}data_object.data"
        if len(json) > MAX_DATA_BYTES:
            raise InvalidArgument(f"{where}: is at most 1 MiB, as JSON.")
        self._definition.schema.check(data, len(json), where)
        return Draft(data, json, kept, supplied)
