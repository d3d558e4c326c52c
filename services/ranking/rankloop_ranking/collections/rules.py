"""What a collection or an index may be, and how an update changes one."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from google.protobuf.field_mask_pb2 import FieldMask
from google.protobuf.json_format import MessageToDict, ParseDict, ParseError

from rankloop.ranking.v1.collection_pb2 import Collection, VectorField
from rankloop.ranking.v1.index_pb2 import Index
from rankloop_common.errors import InvalidArgument
from rankloop_ranking import masks, structs
from rankloop_ranking.collections.definition import LANGUAGE, Definition, PinnedModel
from rankloop_ranking.collections.directory import Entry
from rankloop_ranking.collections.store import Models

SERVED_MODEL = "served-model."
MAX_LABELS = 64
MAX_LABEL_LENGTH = 256
MAX_RESOURCE_BYTES = 1 << 20
MAX_INDEXES = 64

_SET_BY_THE_SERVICE = ("name", "create_time", "update_time")
_DESCRIPTIVE = ("display_name", "description", "labels")
_MUTABLE = {
    Collection: (*_DESCRIPTIVE, "data_schema", "vector_schema"),
    Index: (*_DESCRIPTIVE, "dedicated_infrastructure"),
}

Resource = TypeVar("Resource", Collection, Index)
Pinner = Callable[[str, int, str, str], PinnedModel]
"""Takes a `model_id`, the declared size, the language, and the field's place in the request."""


def new_collection(sent: Collection, language: str, pin: Pinner) -> tuple[Collection, Models]:
    """`language` is the project's."""
    message = _received_collection(sent)
    message.labels.setdefault(LANGUAGE, language)
    models = _pin_new_fields(message, Definition(message), {}, pin)
    message.create_time.GetCurrentTime()
    message.update_time.CopyFrom(message.create_time)
    return message, models


def updated_collection(
    entry: Entry, sent: Collection, mask: FieldMask, pin: Pinner
) -> tuple[Collection, Models]:
    paths = masks.paths_of(mask, "update_mask")
    paths = [["data_schema", *steps[1:]] if steps[0] == "schema" else steps for steps in paths]
    message = _merged(entry.message, _received_collection(sent), paths)
    language = entry.definition.language
    if message.labels.setdefault(LANGUAGE, language) != language:
        raise InvalidArgument(f"labels.{LANGUAGE}: is fixed when the collection is created.")
    definition = Definition(message)
    entry.definition.fields.check_grows_to(definition.fields)
    for name, field in entry.message.vector_schema.items():
        if name not in message.vector_schema or not _keeps(message.vector_schema[name], field):
            raise InvalidArgument(
                f"vector_schema.{name}: schemas only grow, so a field keeps its kind, size, model "
                "and template. Add another field."
            )
    return message, _pin_new_fields(message, definition, entry.models, pin)


def new_index(sent: Index, definition: Definition) -> Index:
    index = _received(sent)
    definition.slot(index.index_field, "index.index_field")
    index.create_time.GetCurrentTime()
    index.update_time.CopyFrom(index.create_time)
    return index


def updated_index(stored: Index, sent: Index, mask: FieldMask) -> Index:
    return _merged(stored, _received(sent), masks.paths_of(mask, "update_mask"))


def _received(sent: Resource) -> Resource:
    """A copy with only what a request can set."""
    message = type(sent)()
    message.CopyFrom(sent)
    message.DiscardUnknownFields()
    for name in _SET_BY_THE_SERVICE:
        message.ClearField(name)  # type: ignore[arg-type]
    _check_size(message)
    return message


def _received_collection(sent: Collection) -> Collection:
    message = _received(sent)
    if message.encryption_spec.crypto_key_name:
        raise InvalidArgument("encryption_spec: not supported. Encrypt the database's disks.")
    if message.HasField("schema") and not message.data_schema.fields:
        message.data_schema.CopyFrom(message.schema)
    message.ClearField("schema")
    structs.to_dict(message.data_schema, "data_schema")  # Refuses what JSON can't hold.
    return message


def _check_size(message: Collection | Index) -> None:
    if message.ByteSize() > MAX_RESOURCE_BYTES:
        raise InvalidArgument(f"{message.DESCRIPTOR.name.lower()}: is at most 1 MiB in all.")
    own = {key: value for key, value in message.labels.items() if not _is_the_services(key)}
    if len(own) > MAX_LABELS or not all(
        0 < len(key) <= MAX_LABEL_LENGTH >= len(value) for key, value in own.items()
    ):
        raise InvalidArgument(
            f"labels: at most {MAX_LABELS}, whose keys and values have at most "
            f"{MAX_LABEL_LENGTH} characters. A key can't be empty."
        )


def _is_the_services(label: str) -> bool:
    return label == LANGUAGE or label.startswith(SERVED_MODEL)


def _merged(stored: Resource, sent: Resource, paths: Sequence[list[str]]) -> Resource:
    mutable = _MUTABLE[type(stored)]
    target, source = (MessageToDict(m, preserving_proto_field_name=True) for m in (stored, sent))
    if not paths or ["*"] in paths:
        paths = [[name] for name in mutable if paths or name in source]
    for steps in paths:
        if steps[0] in mutable:
            # A label's key may hold dots.
            is_label = steps[0] == "labels" and len(steps) > 1
            steps = ["labels", ".".join(steps[1:])] if is_label else steps
            masks.replace(target, source, steps, "update_mask")
        elif steps[0] not in _SET_BY_THE_SERVICE:
            raise masks.unknown_path(steps, "update_mask")
    try:
        merged = ParseDict(target, type(stored)())
    except ParseError:
        raise InvalidArgument("update_mask: the paths make a field of two kinds.") from None
    _check_size(merged)
    merged.update_time.GetCurrentTime()
    return merged


def _keeps(new: VectorField, old: VectorField) -> bool:
    """A field that was not embedded may come to be. A sparse one has 0 dimensions."""
    was, now = old.dense_vector.vertex_embedding_config, new.dense_vector.vertex_embedding_config
    same_embedding = (was.model_id, was.text_template) == (now.model_id, now.text_template)
    same_size = new.dense_vector.dimensions == old.dense_vector.dimensions
    return same_size and (same_embedding or not was.text_template)


def _pin_new_fields(
    message: Collection, definition: Definition, pinned: Models, pin: Pinner
) -> Models:
    """Also sets the labels that name the models. A request may only repeat those."""
    models = dict(pinned)
    for name in definition.templates.keys() - pinned.keys():
        dense = message.vector_schema[name].dense_vector
        model_id = dense.vertex_embedding_config.model_id
        where = f"vector_schema.{name}.dense_vector"
        models[name] = pin(model_id, dense.dimensions, definition.language, where)
    served = {SERVED_MODEL + name: model.name for name, model in models.items()}
    for key, value in message.labels.items():
        if key.startswith(SERVED_MODEL) and served.get(key) != value:
            raise InvalidArgument(f"labels.{key[:200]}: is set by the service.")
    message.labels.update(served)
    return models
