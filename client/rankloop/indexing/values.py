"""Makes a file's values fit a data object, whose numbers are doubles, without changing any."""

import math
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import msgspec

from rankloop.errors import BadInput

MAX_DEPTH = 32
MAX_EXACT_INTEGER = 2**53 - 1

KINDS = {
    str: "string",
    int: "number",
    float: "number",
    bool: "boolean",
    dict: "object",
    list: "array",
    type(None): "null",
}

# A leading zero, or more digits than a double keeps, marks a code and not an amount.
_WHOLE = r"-?(?:0|[1-9][0-9]{0,14})"
_HEAD = r"-?[1-9][0-9]{0,2}"
_CELL = re.compile(
    rf"(?P<whole>{_WHOLE})|(?P<dotted>{_HEAD}\.[0-9]{{3}})|(?P<grouped>{_HEAD},[0-9]{{3}})"
    rf"|(?P<point>{_WHOLE}(?:\.[0-9]+)?(?:e[+-][0-9]{{1,2}})?|{_HEAD}(?:,[0-9]{{3}}){{1,4}}\.[0-9]+)"
    rf"|(?P<comma>(?:{_WHOLE}|{_HEAD}(?:[. \xa0\u202f][0-9]{{3}}){{1,4}}),[0-9]+)"
    r"|(?P<boolean>true|false)|(?P<missing>nan|null|none|#?n/a|na|-|\\n)",
    re.IGNORECASE,
)


def plain(value: Any, depth: int = 0) -> Any:
    """`value` as JSON's types. A field that is null or NaN is left out."""
    if depth > MAX_DEPTH:
        raise BadInput(f"The record is more than {MAX_DEPTH} levels deep.")
    match value:
        case str() | int() | None:
            return value
        case dict():
            fields = ((str(name), plain(item, depth + 1)) for name, item in value.items())
            return {name: item for name, item in fields if item is not None}
        case list() | tuple():
            return [plain(item, depth + 1) for item in value]
        case Decimal() if math.isfinite(value) and value == value.to_integral_value():
            return int(value) if value.adjusted() < 40 else float(value)
        case float() | Decimal():
            return _number(float(value))
        case bytes():
            try:
                return value.decode()
            except UnicodeDecodeError as error:
                raise BadInput("A field holds binary data. Leave its column out.") from error
    return msgspec.to_builtins(value, enc_hook=str)


def cell_form(cell: str) -> str:
    """How a cell is written: as a `whole` number, one with a decimal `point` or `comma`, a
    `boolean`, a `missing` value, or `text`. `dotted` (1.234) and `grouped` (1,234) may be whole."""
    found = _CELL.fullmatch(cell)
    return (found and found.lastgroup) or "text"


def conformed(
    value: Any, schema: Mapping[str, Any], marks: Mapping[str, str] | None, path: str = ""
) -> Any:
    """`value` in a type that the schema allows, or None if a cell says that it is missing.

    `marks` is given for a table's cells: the decimal mark of each column that has a clear one.
    """
    stated = schema.get("type", ())
    allowed = {stated} if isinstance(stated, str) else set(stated)
    if "integer" in allowed:
        allowed.add("number")
    if marks is not None and isinstance(value, str) and allowed and "string" not in allowed:
        value = _read_cell(value, marks.get(path))
        if value is None:
            return None
    is_inexact = type(value) is int and abs(value) > MAX_EXACT_INTEGER
    fits_as_text = "string" in allowed and KINDS[type(value)] not in allowed
    if is_inexact or (fits_as_text and isinstance(value, int | float)):
        value = msgspec.json.encode(value).decode()
    if allowed and KINDS[type(value)] not in allowed:
        raise BadInput(
            f"`{path}` is {str(value)[:40]!r}, but in the collection its type is "
            f"{' or '.join(sorted(allowed))}. Fix the value, or use a new collection."
        )
    if isinstance(value, dict):
        declared, prefix = schema.get("properties", {}), f"{path}." if path else ""
        fields = (
            (name, conformed(item, _node(declared.get(name)), marks, prefix + name))
            for name, item in value.items()
        )
        return {name: item for name, item in fields if item is not None}
    if isinstance(value, list):
        items = _node(schema.get("items"))
        keeps_null = "null" in items.get("type", "null")
        kept = (item for item in value if keeps_null or item is not None)
        return [conformed(item, items, marks, path) for item in kept]
    return value


def value_at(value: Any, path: str) -> Any:
    for name in path.split("."):
        value = value.get(name) if isinstance(value, dict) else None
    return value


def id_text(value: Any, path: str) -> str:
    """An id as text. A fraction is refused, since `1.10` has been read as `1.1` by now."""
    if isinstance(value, str) and value.strip():
        return value
    if type(value) is int:
        return str(value)
    if value is None or isinstance(value, str):
        raise BadInput(f"The id, `{path}`, is missing.")
    raise BadInput(f"The id, `{path}`, must be text or a whole number.")


def _node(schema: object) -> Mapping[str, Any]:
    return schema if isinstance(schema, Mapping) else {}


def _number(value: float) -> float | None:
    if math.isinf(value):
        raise BadInput("A number is infinite, which JSON can't hold.")
    if math.isnan(value):
        return None
    return int(value) if value.is_integer() and abs(value) <= MAX_EXACT_INTEGER else value


def _read_cell(cell: str, mark: str | None) -> Any:
    match cell_form(cell):
        case "missing":
            return None
        case "boolean":
            return cell.lower() == "true"
        case "whole":
            return int(cell)
        case form if form != "text" and mark:
            thousands = "," if mark == "." else r"[.\s]"
            return _number(float(re.sub(thousands, "", cell).replace(",", ".")))
    return cell
