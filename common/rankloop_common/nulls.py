"""Lets REST print `null` for a typed field that is absent.

Protobuf's JSON prints `null` only for a `NullValue`. So in the gateway's copy of the descriptors,
each `nullable` field has a twin of that type and of the same JSON name. A service sets the twin, as
an unknown field, in its answers to REST callers. gRPC callers never see it. A oneof that is marked
`one_field` is treated in the same way.
"""

from functools import cache

from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.message import Message

from rankloop.api.v1 import options_pb2
from rankloop_common.contracts import option

_TWIN_OFFSET = 1000


@cache
def rest_name(field: FieldDescriptor) -> str:
    oneof = field.containing_oneof
    return str(oneof.name if oneof and option(oneof, options_pb2.one_field) else field.name)


@cache
def twins(message: Descriptor) -> dict[str, int]:
    """The number of each twin, by the name of its field or oneof."""
    return {
        rest_name(field): field.number + _TWIN_OFFSET
        for field in message.fields
        if option(field, options_pb2.nullable) or rest_name(field) != field.name
    }


def mark_absent(message: Message) -> None:
    """Sets the twin of every nullable field that is absent, at any depth."""
    own, nested = _plan(message.DESCRIPTOR)
    for name, twin in own:
        if not message.HasField(name):
            message.MergeFromString(twin)
    for field in nested:
        if field.is_repeated:
            for item in getattr(message, field.name):
                mark_absent(item)
        elif message.HasField(field.name):
            mark_absent(getattr(message, field.name))


@cache
def _plan(descriptor: Descriptor) -> tuple[list[tuple[str, bytes]], list[FieldDescriptor]]:
    """The message's own twins, and its fields that lead to more."""
    own = [(name, _zero(number)) for name, number in twins(descriptor).items()]
    nested = [
        field
        for field in descriptor.fields
        if field.message_type
        and field.message_type.file.package.startswith("rankloop.")
        and any(_plan(field.message_type))
    ]
    return own, nested


def _zero(number: int) -> bytes:
    """A varint field with the value 0, for a number whose tag takes two bytes."""
    tag = number << 3
    return bytes([tag & 0x7F | 0x80, tag >> 7, 0])
