"""A collection's settings, checked and in the form that writes and searches use."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from rankloop.ranking.v1.collection_pb2 import Collection, VectorField
from rankloop_common.errors import InvalidArgument
from rankloop_ranking import structs
from rankloop_ranking.collections.schema import DataSchema
from rankloop_ranking.index import LANGUAGES
from rankloop_ranking.models import Pin
from rankloop_ranking.templates import Template

LANGUAGE = "language"
TEXT_MATCH = "text-match"
MAX_VECTOR_FIELDS = 64
MAX_DIMENSIONS = 4096

_FIELD_NAME = re.compile(r"[A-Za-z0-9_-]{1,128}")


class PinnedModel(NamedTuple):
    """The model that embeds a field, for good."""

    name: str
    pin: Pin
    stands_in: bool
    """It serves one of Google's ids, so a supplied vector is another model's."""


@dataclass(frozen=True)
class Slot:
    """A vector field. A sparse one has no dimensions, and only an embedded one has a template."""

    name: str
    dimensions: int | None
    template: Template | None = None


class Definition:
    """Making one refuses a collection that breaks a rule."""

    def __init__(self, message: Collection) -> None:
        self.language = message.labels[LANGUAGE]
        if self.language not in LANGUAGES:
            known = ", ".join(sorted(LANGUAGES))
            raise InvalidArgument(f"labels.{LANGUAGE}: must be one of: {known}.")
        text_match = message.labels.get(TEXT_MATCH, "all")
        if text_match not in ("all", "any"):
            raise InvalidArgument(f"labels.{TEXT_MATCH}: must be `all` or `any`.")
        self.match_all = text_match == "all"
        self.schema = DataSchema(structs.to_dict(message.data_schema, "data_schema"))
        self.fields = self.schema.fields
        if len(message.vector_schema) > MAX_VECTOR_FIELDS:
            raise InvalidArgument(f"vector_schema: has at most {MAX_VECTOR_FIELDS} fields.")
        self.slots: Mapping[str, Slot] = {
            name: self._slot(name, message.vector_schema[name])
            for name in sorted(message.vector_schema)
        }
        self.templates = {name: s.template for name, s in self.slots.items() if s.template}

    def slot(self, name: str, where: str) -> Slot:
        if name not in self.slots:
            raise InvalidArgument(f"{where}: the vector_schema doesn't declare `{name[:200]}`.")
        return self.slots[name]

    def _slot(self, name: str, field: VectorField) -> Slot:
        where = f"vector_schema.{name[:200]}"
        if not _FIELD_NAME.fullmatch(name):
            raise InvalidArgument(f"{where}: a name is 1 to 128 of letters, digits, `_` and `-`.")
        if field.HasField("sparse_vector"):
            return Slot(name, None)
        if not field.HasField("dense_vector"):
            raise InvalidArgument(f"{where}: set dense_vector or sparse_vector.")
        dense, where = field.dense_vector, f"{where}.dense_vector"
        if not 1 <= dense.dimensions <= MAX_DIMENSIONS:
            raise InvalidArgument(f"{where}.dimensions: must be 1 to {MAX_DIMENSIONS:,}.")
        if not dense.HasField("vertex_embedding_config"):
            return Slot(name, dense.dimensions)
        source = dense.vertex_embedding_config.text_template
        where = f"{where}.vertex_embedding_config.text_template"
        if not source:
            raise InvalidArgument(f"{where}: required.")
        return Slot(name, dense.dimensions, Template(source, self.fields, where))
