"""Between protobuf's `Struct` and plain values, several times faster than `json_format`."""

import math
from typing import Any

from google.protobuf.struct_pb2 import NULL_VALUE, Struct, Value

from rankloop_common.errors import InvalidArgument

MAX_DEPTH = 32
_MAX_EXACT_INTEGER = 2**53


def to_dict(struct: Struct, where: str, max_depth: int = MAX_DEPTH) -> dict[str, Any]:
    """Whole numbers become integers. `where` is the request's field."""
    plain, fields = {}, struct.fields
    for key in fields:
        try:
            plain[key] = _plain(fields[key], max_depth - 1)
        except RecursionError:
            raise InvalidArgument(f"{where}: is more than {max_depth} levels deep.") from None
        except ValueError:
            raise InvalidArgument(f"{where}.{key[:200]}: numbers must be finite.") from None
    return plain


def _plain(value: Value, levels: int) -> Any:
    kind = value.WhichOneof("kind")
    if kind == "string_value":
        return value.string_value
    if kind == "number_value":
        number = value.number_value
        if not math.isfinite(number):
            raise ValueError
        return int(number) if number.is_integer() and abs(number) < _MAX_EXACT_INTEGER else number
    if kind == "bool_value":
        return value.bool_value
    if kind is None or kind == "null_value":
        return None
    if not levels:
        raise RecursionError
    if kind == "list_value":
        return [_plain(item, levels - 1) for item in value.list_value.values]
    fields = value.struct_value.fields
    return {key: _plain(fields[key], levels - 1) for key in fields}


def fill(struct: Struct, plain: dict[str, Any]) -> None:
    fields = struct.fields
    for key, item in plain.items():
        if type(item) is str:
            fields[key].string_value = item
        else:
            _set(fields[key], item)


def _set(value: Value, item: Any) -> None:
    kind = type(item)
    if kind is str:
        value.string_value = item
    elif kind is int or kind is float:
        value.number_value = item
    elif kind is bool:
        value.bool_value = item
    elif kind is dict:
        value.struct_value.SetInParent()
        fill(value.struct_value, item)
    elif kind is list:
        value.list_value.SetInParent()
        add = value.list_value.values.add
        for each in item:
            _set(add(), each)
    else:
        value.null_value = NULL_VALUE
