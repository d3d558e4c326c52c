"""The fields that a JSON Schema (draft 7) declares, and their values in an object."""

from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import unquote

from rankloop_common.errors import InvalidArgument

KINDS = frozenset({"string", "number", "integer", "boolean", "object"})
MAX_PATH_DEPTH = 32
MAX_COMPARED_NODES = 500_000
_KEPT_PATHS = 64
_KEPT_PATH_LENGTH = 200

_KIND_OF_TYPE = {
    str: "string",
    int: "number",
    float: "number",
    bool: "boolean",
    dict: "object",
    list: "array",
    type(None): "null",
}

Schema = Mapping[str, Any]
_BLANK: Schema = {}


@dataclass(frozen=True)
class Field:
    """A declared path. `kinds` are those of its values, or of the items if it holds lists.

    A field that may be either a list or a single value is both `listed` and `single`. A path
    through a list of objects is listed. A field of no stated type has every kind.
    """

    kinds: frozenset[str]
    listed: bool
    single: bool


class Fields:
    """Looks paths up on demand, since a schema with `$ref` can declare endlessly many."""

    def __init__(self, schema: Schema | None) -> None:
        self._root = schema or {}
        self._found: dict[str, Field] = {}

    def find(self, path: str) -> Field | None:
        """The field at a dotted path, or None if the schema doesn't declare it."""
        if field := self._found.get(path):
            return field
        field = self._look_up(path)
        if field and len(path) <= _KEPT_PATH_LENGTH:
            if len(self._found) >= _KEPT_PATHS:
                self._found.clear()
            self._found[path] = field
        return field

    def require(self, path: str, where: str) -> Field:
        """As `find`, but refuses an undeclared path. `where` is the request's field."""
        if field := self.find(path):
            return field
        raise InvalidArgument(f"{where}: the data_schema doesn't declare `{path[:200]}`.")

    def _look_up(self, path: str) -> Field | None:
        names = path.split(".", MAX_PATH_DEPTH)
        if len(names) > MAX_PATH_DEPTH:
            return None
        field, nodes = self._describe([self._root])
        listed, single = False, True
        for name in names:
            declared = [own[name] for own in _properties(nodes) if name in own]
            if not declared:
                return None
            field, nodes = self._describe(declared)
            listed, single = listed or field.listed, single and field.single
        return Field(field.kinds, listed, single)

    def check_grows_to(self, newer: "Fields", where: str = "data_schema") -> None:
        """Refuses a newer schema that removes or retypes one of these fields."""
        pending: deque[tuple[str, list[Any], list[Any]]] = deque(
            [("", [self._root], [newer._root])]
        )
        seen, work = set(), 0
        while pending:
            path, old_schemas, new_schemas = pending.popleft()
            old, old_nodes = self._describe(old_schemas)
            new, new_nodes = newer._describe(new_schemas)
            if path and old != new:
                raise InvalidArgument(f"{where}: schemas only grow, but `{path}` changes its type.")
            work += sum(1 + len(node.get("enum", ())) // 16 for node in old_nodes + new_nodes)
            if work > MAX_COMPARED_NODES:
                raise InvalidArgument(f"{where}: too intricate to compare with the present one.")
            pair = frozenset(map(id, old_nodes)), frozenset(map(id, new_nodes))
            if pair in seen:
                continue
            seen.add(pair)
            kept = _children(new_nodes)
            for name, schemas in _children(old_nodes).items():
                child = f"{path}.{name}" if path else name
                if name not in kept:
                    raise InvalidArgument(f"{where}: schemas only grow, but `{child}` is removed.")
                pending.append((child, schemas, kept[name]))

    def _describe(self, schemas: list[Any]) -> tuple[Field, list[Schema]]:
        """What these schemas allow, and the nodes that may declare properties below them."""
        seen: set[int] = set()
        nodes = level = self._alternatives(schemas, seen)
        outer = _stated_kinds(level)
        if not outer:
            return Field(KINDS, listed=True, single=True), nodes
        kinds = set(outer)
        while items := [item for node in level for item in _items(node)]:
            level = self._alternatives(items, seen)
            nodes = nodes + level
            kinds |= _stated_kinds(level)
        listed = "array" in outer
        if listed and not kinds & KINDS:
            kinds |= KINDS
        return Field(KINDS & kinds, listed, single=bool(outer & KINDS) or not listed), nodes

    def _alternatives(self, schemas: list[Any], seen: set[int]) -> list[Schema]:
        """Every node that describes the same value as these, once each, so cycles end."""
        found, pending = [], list(schemas)
        while pending:
            node = pending.pop()
            if not isinstance(node, Mapping) or id(node) in seen:
                continue
            seen.add(id(node))
            if "$ref" in node:
                pending.append(self.resolve(str(node["$ref"])))
                node = _BLANK  # Draft 7 ignores the keywords beside it.
            found.append(node)
            for keyword in ("allOf", "anyOf", "oneOf", "then", "else"):
                pending += _as_list(node.get(keyword))
        return found

    def resolve(self, ref: str) -> Any:
        """The node that a local `$ref` names, or None."""
        if ref in self._named:
            return self._named[ref]
        node: Any = self._root
        for step in unquote(ref.partition("#")[2]).split("/")[1:]:
            key = step.replace("~1", "/").replace("~0", "~")
            try:
                node = node[int(key) if isinstance(node, list) else key]
            except (LookupError, TypeError, ValueError):
                return None
        return node

    @cached_property
    def _named(self) -> dict[str, Schema]:
        """The nodes that have an `$id`."""
        named, pending = {}, [self._root]
        while pending:
            node = pending.pop()
            if isinstance(node.get("$id"), str):
                named[node["$id"]] = node
            children = (child for value in node.values() for child in _as_list(value))
            pending += [child for child in children if isinstance(child, Mapping)]
        return named


def values_at(data: Mapping[str, Any], path: str) -> list[Any]:
    """The values at a dotted path, in order: lists give their items, and null gives nothing."""
    return _flattened(reach(data, path))


def reach(data: Mapping[str, Any], path: str) -> list[Any]:
    """As `values_at`, but a list at the end of the path stays one value, even an empty one."""
    if "." not in path:
        value = data.get(path)
        return [] if value is None else [value]
    found: list[Any] = [data]
    for name in path.split("."):
        parents = (parent for parent in _flattened(found) if isinstance(parent, dict))
        found = [value for parent in parents if (value := parent.get(name)) is not None]
    return found


def _flattened(values: list[Any]) -> list[Any]:
    flat = []
    for value in values:
        if isinstance(value, list):
            flat += _flattened(value)
        elif value is not None:
            flat.append(value)
    return flat


def _as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def _items(node: Schema) -> list[Any]:
    items = node.get("items")
    return [*items, node.get("additionalItems")] if isinstance(items, list) else _as_list(items)


def _properties(nodes: list[Schema]) -> Iterator[Schema]:
    return (own for node in nodes if isinstance(own := node.get("properties"), Mapping))


def _children(nodes: list[Schema]) -> dict[str, list[Any]]:
    children = defaultdict(list)
    for own in _properties(nodes):
        for name, schema in own.items():
            children[name].append(schema)
    return children


def _stated_kinds(nodes: list[Schema]) -> set[str]:
    kinds: set[str] = set()
    for node in nodes:
        if "type" in node:
            kinds.update(map(str, _as_list(node["type"])))
        elif "const" in node:
            kinds.add(_KIND_OF_TYPE[type(node["const"])])
        elif "enum" in node:
            kinds.update(_KIND_OF_TYPE[type(value)] for value in _as_list(node["enum"]))
        elif "properties" in node:
            kinds.add("object")
        elif "items" in node:
            kinds.add("array")
    return kinds
