"""What a create or an update makes of one object, on plain values."""

from dataclasses import dataclass, field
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


@dataclass(slots=True)
class Edit:
    """One item of a request. `where` is its place there: empty, or like `requests[3].`."""

    id: str
    sent: DataObject
    where: str
    mask: FieldMask = field(default_factory=FieldMask)

    def create(self, definition: Definition) -> Draft:
        data, sent = self._read(definition)
        return self._draft(definition, data, sent, {*sent.dense, *sent.sparse})

    def update(self, definition: Definition, data: dict[str, Any], kept: Vectors) -> Draft:
        """Changes the stored `data` and vectors in place."""
        new_data, sent = self._read(definition)
        where, named = f"{self.where}update_mask", set()
        if not (paths := masks.paths_of(self.mask, where)):
            data |= new_data
            named = {*sent.dense, *sent.sparse}
        for steps in [["data"], ["vectors"]] if ["*"] in paths else paths:
            match steps:
                case ["data"]:
                    data = new_data
                case ["data", *inner]:
                    masks.replace(data, new_data, inner, where)
                case ["vectors"]:
                    named |= definition.slots.keys()
                    kept.texts.clear()  # What was not supplied is embedded anew.
                case ["vectors", name]:
                    named.add(definition.slot(masks.spelling(name, definition.slots), where).name)
                case [name] if name in _SET_BY_THE_SERVICE:
                    pass
                case _:
                    raise masks.unknown_path(steps, where)
        for name in named:
            kept.take(sent, name)
        supplied = set(filter(sent.supplies, named))
        kept.removed = (kept.removed | named & definition.templates.keys()) - supplied
        return self._draft(definition, data, kept, supplied)

    def _read(self, definition: Definition) -> tuple[dict[str, Any], Vectors]:
        where = f"{self.where}data_object"
        data = structs.to_dict(self.sent.data, f"{where}.data")
        return data, vectors.supplied(self.sent.vectors, definition, f"{where}.vectors")

    def _draft(
        self, definition: Definition, data: dict[str, Any], kept: Vectors, supplied: set[str]
    ) -> Draft:
        json, where = msgspec.json.encode(data), f"{self.where}data_object.data"
        if len(json) > MAX_DATA_BYTES:
            raise InvalidArgument(f"{where}: is at most 1 MiB, as JSON.")
        definition.schema.check(data, len(json), where)
        return Draft(data, json, kept, supplied)
