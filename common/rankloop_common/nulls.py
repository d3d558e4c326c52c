"""Lets REST print `null` for a typed field that is absent.

Protobuf's JSON prints `null` only for a `NullValue`. So in the gateway's copy of the descriptors,
each `nullable` field has a twin of that type and of the same JSON name. A service sets the twin, as
an unknown field, in its answers to REST callers. gRPC callers never see it.
"""

from functools import cache

from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.message import Message

from rankloop.api.v1 import options_pb2
from rankloop_common.contracts import option

TWIN_OFFSET = 1000


def mark_absent(message: Message) -> None:
    """Sets the twin of every nullable field that is absent, at any depth."""
    twins, nested = _plan(message.DESCRIPTOR)
    for name, twin in twins:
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
    twins = [
        (field.name, _zero(field.number + TWIN_OFFSET))
        for field in descriptor.fields
        if option(field, options_pb2.nullable)
    ]
    nested = [
        field
        for field in descriptor.fields
        if field.message_type
        and field.message_type.file.package.startswith("rankloop.")
        and any(_plan(field.message_type))
    ]
    return twins, nested


def _zero(number: int) -> bytes:
    """A varint field with the value 0, for a number whose tag takes two bytes."""
    tag = number << 3
    return bytes([tag & 0x7F | 0x80, tag >> 7, 0])
