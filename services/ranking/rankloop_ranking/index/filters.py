"""Checks a request's `filter`, and turns it into a small tree that any engine can evaluate."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from rankloop_common.errors import InvalidArgument
from rankloop_ranking.index.fields import Field, Fields
from rankloop_ranking.index.logic import AllOf, AnyOf, Not

MAX_DEPTH = 8
MAX_CONDITIONS = 1024


@dataclass(frozen=True)
class OneOf:
    """Some value at the path is one of these. The kinds are apart because `True == 1`."""

    path: str
    strings: frozenset[str] = frozenset()
    numbers: frozenset[float] = frozenset()
    booleans: frozenset[bool] = frozenset()


@dataclass(frozen=True)
class Compare:
    """Some number at the path is `gt`, `ge`, `lt` or `le` the bound."""

    path: str
    relation: str
    bound: float


@dataclass(frozen=True)
class Substring:
    """The path holds one string, not a list, and the text is in it."""

    path: str
    text: str


@dataclass(frozen=True)
class Exists:
    """The path holds anything but null."""

    path: str


Filter: TypeAlias = (
    "OneOf | Compare | Substring | Exists | AllOf[Filter] | AnyOf[Filter] | Not[Filter]"
)

_RELATIONS = {"$gt": "gt", "$gte": "ge", "$lt": "lt", "$lte": "le"}


def parse_filter(
    source: Mapping[str, Any] | None, fields: Fields, where: str = "filter"
) -> "Filter | None":
    """The tree of a filter, or None for an empty one. `where` is the request's field."""
    return _Parser(fields).filter(source, where, depth=0) if source else None


class _Parser:
    def __init__(self, fields: Fields) -> None:
        self._fields = fields
        self._conditions = 0

    def filter(self, source: Any, where: str, depth: int) -> Filter:
        if not isinstance(source, Mapping):
            raise InvalidArgument(f"{where}: a filter must be an object.")
        if depth > MAX_DEPTH:
            raise InvalidArgument(f"{where}: a filter is at most {MAX_DEPTH} deep.")
        if not source:
            self._count(1, where)
        parts = [self._entry(key, value, where, depth) for key, value in source.items()]
        return parts[0] if len(parts) == 1 else AllOf(tuple(parts))

    def _entry(self, key: str, value: Any, parent: str, depth: int) -> Filter:
        where = f"{parent}.{key[:200]}"
        if key == "$not":
            return Not(self.filter(value, where, depth + 1))
        if key in ("$and", "$or"):
            items = _list(value, where)
            self._count(0 if items else 1, where)
            parts = tuple(
                self.filter(item, f"{where}[{place}]", depth + 1)
                for place, item in enumerate(items)
            )
            return AllOf(parts) if key == "$and" else AnyOf(parts)
        if key.startswith("$") and not self._fields.find(key):
            raise InvalidArgument(f"{where}: expected a field, `$and`, `$or` or `$not`.")
        field = self._fields.require(key, parent)
        if not isinstance(value, Mapping) or not value:
            raise InvalidArgument(f'{where}: give an operator, as in {{"$eq": ...}}.')
        self._count(len(value), where)
        parts = tuple(
            self._condition(key, field, operator, operand, f"{where}.{operator[:200]}")
            for operator, operand in value.items()
        )
        return parts[0] if len(parts) == 1 else AllOf(parts)

    def _condition(self, path: str, field: Field, operator: str, value: Any, where: str) -> Filter:
        match operator:
            case "$eq":
                return _one_of(path, field, [value], where)
            case "$ne":
                return Not(_one_of(path, field, [value], where))
            case "$in":
                return _one_of(path, field, _list(value, where), where)
            case "$nin":
                return Not(_one_of(path, field, _list(value, where), where))
            case "$all":
                self._count(max(len(_list(value, where)) - 1, 0), where)
                return AllOf(tuple(_one_of(path, field, [item], where) for item in value))
            case "$contains":
                return _contains(path, field, value, where)
            case "$exists":
                if not isinstance(value, bool):
                    raise InvalidArgument(f"{where}: takes true or false.")
                return Exists(path) if value else Not(Exists(path))
            case _ if operator in _RELATIONS:
                if _kind(field, value, where) != "number":
                    raise InvalidArgument(f"{where}: takes a number.")
                return Compare(path, _RELATIONS[operator], float(value))
        raise InvalidArgument(f"{where}: there is no such operator on a field.")

    def _count(self, conditions: int, where: str) -> None:
        self._conditions += conditions
        if self._conditions > MAX_CONDITIONS:
            raise InvalidArgument(f"{where}: a filter has at most {MAX_CONDITIONS:,} conditions.")


def _list(value: Any, where: str) -> list[Any]:
    if not isinstance(value, list):
        raise InvalidArgument(f"{where}: takes a list.")
    return value


def _kind(field: Field, value: Any, where: str) -> str:
    """The kind of an operand, which must be one that the field can hold."""
    if isinstance(value, bool):
        kind = "boolean"
    elif isinstance(value, str):
        kind = "string"
    elif isinstance(value, int | float) and math.isfinite(value):
        kind = "number"
    else:
        hint = " Use `$exists` to find null." if value is None else ""
        raise InvalidArgument(f"{where}: takes a string, a finite number or a boolean.{hint}")
    if kind not in field.kinds and not (kind == "number" and "integer" in field.kinds):
        declared = " or ".join(sorted(field.kinds)) or "null"
        raise InvalidArgument(f"{where}: got a {kind}, but the field's type is {declared}.")
    return kind


def _one_of(path: str, field: Field, values: list[Any], where: str) -> OneOf:
    found: dict[str, set[Any]] = {"string": set(), "number": set(), "boolean": set()}
    for value in values:
        found[_kind(field, value, where)].add(value)
    strings, numbers, booleans = map(frozenset, found.values())
    return OneOf(path, strings, numbers, booleans)


def _contains(path: str, field: Field, value: Any, where: str) -> Filter:
    item = _one_of(path, field, [value], where)
    if field.single and isinstance(value, str):
        return AnyOf((item, Substring(path, value))) if field.listed else Substring(path, value)
    if not field.listed:
        raise InvalidArgument(f"{where}: the field is neither a list nor a string.")
    return item
