"""JSON Schemas for the OpenAPI document: of messages, of strict models and of errors."""

from collections.abc import Callable, Iterator
from typing import Any

from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.descriptor_pb2 import FileDescriptorSet
from pydantic import BaseModel

from rankloop.api.v1 import options_pb2
from rankloop_common import nulls

Json = dict[str, Any]

_STRING, _INTEGER = {"type": "string"}, {"type": "integer"}
_SCALARS: dict[int, Json] = {
    FieldDescriptor.CPPTYPE_BOOL: {"type": "boolean"},
    FieldDescriptor.CPPTYPE_DOUBLE: {"type": "number"},
    FieldDescriptor.CPPTYPE_FLOAT: {"type": "number"},
    FieldDescriptor.CPPTYPE_INT32: _INTEGER,
    FieldDescriptor.CPPTYPE_UINT32: _INTEGER,
    FieldDescriptor.CPPTYPE_INT64: {"type": "string", "format": "int64"},
    FieldDescriptor.CPPTYPE_UINT64: {"type": "string", "format": "uint64"},
    FieldDescriptor.CPPTYPE_STRING: _STRING,
}
_WELL_KNOWN: dict[str, Json] = {
    "google.protobuf.Any": {"type": "object", "properties": {"@type": _STRING}},
    "google.protobuf.Duration": _STRING,
    "google.protobuf.Empty": {"type": "object"},
    "google.protobuf.FieldMask": _STRING,
    "google.protobuf.ListValue": {"type": "array"},
    "google.protobuf.Struct": {"type": "object"},
    "google.protobuf.Timestamp": {"type": "string", "format": "date-time"},
    "google.protobuf.Value": {},
}


def _object(optional: Json | None = None, **required: Json) -> Json:
    return {"type": "object", "properties": required | (optional or {}), "required": [*required]}


_EXTRA_FIELDS = "expected_revision actual_revision rank limit window_seconds retry_after_seconds"
_PROBLEM = _object(
    type=_STRING, loc={"type": "array", "items": {"type": ["string", "integer"]}}, msg=_STRING
)
_DETAIL = _object(dict.fromkeys(_EXTRA_FIELDS.split(), _INTEGER), code=_STRING, message=_STRING)
ERRORS = {
    options_pb2.DIALECT_UNSPECIFIED: (
        "Error",
        _object(detail={"anyOf": [_DETAIL, {"type": "array", "items": _PROBLEM}]}),
    ),
    options_pb2.DIALECT_GOOGLE: (
        "GoogleError",
        _object(error=_object(code=_INTEGER, status=_STRING, message=_STRING)),
    ),
    options_pb2.DIALECT_OPENAI: (
        "OpenAiError",
        _object(error=_object(message=_STRING, type=_STRING, code=_STRING)),
    ),
    options_pb2.DIALECT_COHERE: ("CohereError", _object(message=_STRING)),
}


class Schemas:
    """Collects the named schemas that the document refers to."""

    def __init__(self, descriptor_set: bytes) -> None:
        self.components: Json = {}
        self.comments = dict(_comments(FileDescriptorSet.FromString(descriptor_set)))

    def named(self, name: str, make: Callable[[], Json]) -> Json:
        if name not in self.components:
            self.components[name] = {}  # A message may hold itself.
            self.components[name] = make()
        return {"$ref": f"#/components/schemas/{name}"}

    def of_message(self, message: Descriptor, *, google: bool) -> Json:
        """The message as the transcoder prints it in one dialect."""
        if message.full_name in _WELL_KNOWN:
            return _WELL_KNOWN[message.full_name]

        def make() -> Json:
            properties: Json = {}
            for field in message.fields:
                name = field.json_name if google else nulls.rest_name(field)
                schema = self.of_field(field, google=google)
                if name in nulls.twins(message):
                    either = properties.get(name, {"anyOf": [{"type": "null"}]})["anyOf"]
                    about = self._about(field if name == field.name else field.containing_oneof)
                    schema = {"anyOf": [schema, *either], **about}
                properties[name] = schema
            schema = {"type": "object", **self._about(message), "properties": properties}
            if not google:
                printed = [field.name for field in message.fields if not field.has_presence]
                schema["required"] = [*printed, *nulls.twins(message)]
            return schema

        name = message.full_name.removeprefix("rankloop.").replace(".v1.", ".")
        return self.named(name.replace("ranking.", "search.") if google else name, make)

    def of_field(self, field: FieldDescriptor, *, google: bool) -> Json:
        message, schema = field.message_type, _SCALARS.get(field.cpp_type, {})
        if message and message.GetOptions().map_entry:
            values = self.of_field(message.fields_by_name["value"], google=google)
            return {"type": "object", "additionalProperties": values, **self._about(field)}
        if message:
            schema = self.of_message(message, google=google)
        elif field.enum_type:
            schema = {"type": "string", "enum": [*field.enum_type.values_by_name]}
        if field.is_repeated:
            schema = {"type": "array", "items": schema}
        return {**schema, **self._about(field)}

    def of_shape(self, shape: type[BaseModel], message: Descriptor) -> Json:
        """The strict model's own schema, with the comments of the message that it mirrors."""
        whole = shape.model_json_schema()

        def resolve(schema: Any, message: Descriptor | None) -> Any:
            if isinstance(schema, list):
                return [resolve(item, message) for item in schema]
            if not isinstance(schema, dict):
                return schema
            schema = dict(schema)
            if reference := schema.pop("$ref", None):
                schema |= whole["$defs"][reference.rpartition("/")[2]]
            properties = schema.pop("properties", None)
            kept = {
                key: resolve(value, message)
                for key, value in schema.items()
                if key not in ("$defs", "title", "description") and value is not None
            }
            if properties is not None:
                fields = message.fields_by_name if message else {}
                kept["properties"] = {
                    name: resolve(each, fields[name].message_type) | self._about(fields[name])
                    if name in fields
                    else resolve(each, None)
                    for name, each in properties.items()
                }
            return kept

        resolved: Json = resolve(whole, message)
        return resolved

    def _about(self, described: Any) -> Json:
        comment = self.comments.get(described.full_name)
        return {"description": comment} if comment else {}


def _comments(files: FileDescriptorSet) -> Iterator[tuple[str, str]]:
    """The comment above each named thing, by its full name."""
    for file in files.file:
        for location in file.source_code_info.location:
            if location.leading_comments and len(location.path) % 2 == 0:
                node, names = file, [file.package]
                for number, index in zip(location.path[::2], location.path[1::2], strict=True):
                    node = getattr(node, node.DESCRIPTOR.fields_by_number[number].name)[index]
                    names.append(node.name)
                yield ".".join(names), " ".join(location.leading_comments.split())
