"""Turns a REST body, a query string or a typed message into one strict model."""

import json
from collections.abc import Callable
from functools import cache
from typing import Any, NoReturn, TypeVar
from urllib.parse import parse_qsl

from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp
from pydantic import BaseModel, ValidationError

from rankloop_common.errors import Malformed, Problem

ModelT = TypeVar("ModelT", bound=BaseModel)
_Read = Callable[[Any], Any]

MAX_PROBLEMS = 20


def from_json(model: type[ModelT], body: bytes) -> ModelT:
    try:
        value = json.loads(body.decode("utf-8-sig"), parse_constant=_refuse_constant)
    except (ValueError, RecursionError):
        message = "The body should be JSON, in UTF-8"
        raise Malformed.at("body", kind="json_invalid", message=message) from None
    return validate(model, value, "body")


def from_query(model: type[ModelT], query: bytes) -> ModelT:
    pairs = parse_qsl(query.decode(errors="surrogateescape"), errors="surrogateescape")
    return validate(model, dict(pairs), "query")


def from_message(model: type[ModelT], request: Message, where: str) -> ModelT:
    """Reads the member of the request's `payload`, if it has that oneof, or else the request."""
    if "payload" in request.DESCRIPTOR.oneofs_by_name:
        member = request.WhichOneof("payload")
        return validate(model, _plain(getattr(request, member)) if member else {}, where)
    return validate(model, _plain(request), where)


def validate(model: type[ModelT], value: object, where: str) -> ModelT:
    try:
        # Everything in a query string is text, so numbers are read from it.
        return model.model_validate(value, strict=False if where == "query" else None)
    except ValidationError as error:
        found = error.errors(include_url=False, include_context=False, include_input=False)
        problems = [
            Problem(type=each["type"], loc=[where, *each["loc"]], msg=each["msg"])
            for each in found[:MAX_PROBLEMS]
        ]
        raise Malformed(problems) from None


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(name)


def _plain(message: Message) -> Any:
    """The message as the JSON that a REST caller would send. `MessageToDict` is far slower."""
    return _reader(message.DESCRIPTOR)(message)


@cache
def _reader(descriptor: Descriptor) -> _Read:
    if descriptor is Timestamp.DESCRIPTOR:
        return _read_time
    plan = {field: (field.name, _field_reader(field)) for field in descriptor.fields}

    def read(message: Message) -> dict[str, Any]:
        fields = {}
        for field, value in message.ListFields():
            name, convert = plan[field]
            fields[name] = convert(value) if convert else value
        return fields

    # A message of nothing but `values` is a list that can tell empty from absent.
    if list(descriptor.fields_by_name) == ["values"]:
        return lambda message: read(message).get("values", [])
    return read


def _field_reader(field: FieldDescriptor) -> _Read | None:
    """None for a value that is plain already."""
    if field.message_type is None:
        return list if field.is_repeated else None
    read = _reader(field.message_type)
    return (lambda items: list(map(read, items))) if field.is_repeated else read


def _read_time(moment: Timestamp) -> str | None:
    try:
        return moment.ToJsonString()
    except ValueError:
        return None
