"""Turns a REST body, a query string or a typed message into one strict model."""

import json
from typing import Any, NoReturn, TypeVar
from urllib.parse import parse_qsl

from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp
from pydantic import BaseModel, ValidationError

from rankloop_common.errors import Malformed, Problem

ModelT = TypeVar("ModelT", bound=BaseModel)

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
    if isinstance(message, Timestamp):
        try:
            return message.ToJsonString()
        except ValueError:
            return None
    fields = {}
    for field, value in message.ListFields():
        if field.message_type is None:
            fields[field.name] = list(value) if field.is_repeated else value
        else:
            fields[field.name] = [*map(_plain, value)] if field.is_repeated else _plain(value)
    # A message of nothing but `values` is a list that can tell empty from absent.
    descriptor = message.DESCRIPTOR
    is_list = len(descriptor.fields) == 1 and "values" in descriptor.fields_by_name
    return fields.get("values", []) if is_list else fields
