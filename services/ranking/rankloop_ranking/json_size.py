"""How large a message is once the gateway has made JSON of it."""

from typing import Any

import msgspec
import numpy as np
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message
from google.protobuf.struct_pb2 import Struct

from rankloop_ranking import structs

MOST_GROWTH = 6
"""A control character, of one byte, is written like `\\u0001`."""

_SCALAR_BYTES = 25
_FLOAT_BYTES = 16
_SMALL_WHOLE_BYTES = 5


def json_size(item: Any) -> int:
    """Somewhat more than the true size. `MessageToJson` would take many times longer."""
    if isinstance(item, Struct | str):
        text = msgspec.json.encode(item if isinstance(item, str) else structs.to_dict(item, ""))
        return len(text) + 5 * (text.count(b"<") + text.count(b">"))
    if isinstance(item, Message):
        return 2 + sum(len(f.json_name) + 4 + _field_size(f, v) for f, v in item.ListFields())
    return len(item) * MOST_GROWTH if isinstance(item, bytes) else _SCALAR_BYTES


def _field_size(field: FieldDescriptor, value: Any) -> int:
    if not field.is_repeated:
        return json_size(value)
    if field.message_type and field.message_type.GetOptions().map_entry:
        return 2 + sum(json_size(key) + json_size(value[key]) + 2 for key in value)
    if field.type in (field.TYPE_FLOAT, field.TYPE_INT32):
        numbers = np.array(value)
        small = np.count_nonzero((numbers == numbers.round()) & (abs(numbers) < 1000))
        return int(small * _SMALL_WHOLE_BYTES + (len(numbers) - small) * _FLOAT_BYTES)
    return 2 + sum(json_size(each) + 1 for each in value)
