"""A collection's JSON Schema, which can neither fetch anything nor make a check take long."""

import re
from collections import Counter, deque
from collections.abc import Iterator
from typing import Any

import jsonschema_rs

from rankloop_common.errors import InvalidArgument
from rankloop_ranking.collections.patterns import Patterns, unrolled_size
from rankloop_ranking.index import Fields
from rankloop_ranking.structs import MAX_DEPTH

MAX_CHECKS_OF_A_VALUE = 512
MAX_REFS = 512
MAX_PATTERNS = 256
MAX_STEPS = 500_000
MAX_EXPLAINED_BYTES = 1 << 20
MAX_KEY_PATTERN_BYTES = 32 << 20
MAX_KEY_PATTERN_STEPS = 50_000_000

_ANCHOR = re.compile(r"#[A-Za-z][\w.:-]*")
_ON_THE_SAME_VALUE = ("allOf", "anyOf", "oneOf", "not", "if", "then", "else")
_ON_ITEMS = ("additionalItems", "contains")

Node = dict[str, Any]


class DataSchema:
    def __init__(self, source: Node) -> None:
        self.fields = Fields(source)
        on_values, on_keys = _check_keywords(source)
        self._patterns = Patterns(set(on_values))
        self._key_pattern_size = sum(unrolled_size(each, to_the_most=True) for each in on_keys)
        self.pattern_bytes = (self._patterns.size << 8) + (len(on_keys) << 18)
        """About the memory that the compiled patterns take."""
        self._fan_out = _Work(source, self.fields).fan_out()
        # Keys go through the validator's own engine. It can't be stopped, so it is the linear one.
        each = MAX_KEY_PATTERN_BYTES // max(len(on_keys), 8)
        linear = jsonschema_rs.RegexOptions(size_limit=each, dfa_size_limit=each)
        try:
            self._validator = jsonschema_rs.Draft7Validator(
                source,
                offline=True,
                validate_formats=False,
                pattern_options=linear,
                keywords={"pattern": self._patterns.keyword},  # type: ignore[dict-item]
            )
        except jsonschema_rs.ValidationError as error:
            on_a_key = "regex" in error.message and "patternProperties" in error.instance_path[-2:]
            hint = " Here, look-around and back-references are not supported." * on_a_key
            raise InvalidArgument(f"{_explain(error, 'data_schema')}{hint}") from None

    def check(self, data: Node, size: int, where: str) -> None:
        """`size` is that of the data as JSON."""
        most = MAX_KEY_PATTERN_STEPS // max(self._key_pattern_size, 1)
        if size > most and sum(len(key) for node in _objects_in(data) for key in node) > most:
            raise InvalidArgument(f"{where}: its keys are too long for the patternProperties.")
        self._patterns.restart()
        # Under a `not`, a match that ran out of time would let the data pass.
        if self._validator.is_valid(data) and self._patterns.in_time:
            return
        self._patterns.restart()
        # An explanation keeps every fault of every alternative, which can outgrow the memory.
        if size * self._fan_out <= MAX_EXPLAINED_BYTES:
            try:
                self._validator.validate(data)
            except jsonschema_rs.ValidationError as error:
                raise InvalidArgument(_explain(error, where)) from None
        raise InvalidArgument(f"{where}: does not fit the data_schema.")


def _explain(error: jsonschema_rs.ValidationError, where: str) -> str:
    path = "".join(
        f"[{step}]" if isinstance(step, int) else f".{step[:100]}" for step in error.instance_path
    )
    text = error.message if len(error.message) <= 300 else f"...{error.message[-300:]}"
    return f"{where}{path}: {text}."


def _check_keywords(root: Node) -> tuple[list[str], list[str]]:
    """Makes sure that each `$ref` can only mean one node of this schema. Returns the patterns on
    values, and those on keys."""
    nodes = list(_objects_in(root))
    refs = [node["$ref"] for node in nodes if isinstance(node.get("$ref"), str)]
    on_values = [node["pattern"] for node in nodes if isinstance(node.get("pattern"), str)]
    on_keys = [pattern for node in nodes for pattern in _named(node, "patternProperties")]
    if len(refs) > MAX_REFS or len(on_values) + len(on_keys) > MAX_PATTERNS:
        raise InvalidArgument(
            f"data_schema: has at most {MAX_REFS} `$ref`s and {MAX_PATTERNS} patterns."
        )
    address = str(root.get("$id", "")).partition("#")[0]
    if any(ref.partition("#")[0] not in ("", address) for ref in refs):
        raise InvalidArgument("data_schema: a `$ref` must point within the schema: `#/...`.")
    named = nodes[1:] if address else nodes
    ids = [node["$id"] for node in named if isinstance(node.get("$id"), str)]
    if refs and (len(set(ids)) < len(ids) or not all(map(_ANCHOR.fullmatch, ids))):
        raise InvalidArgument("data_schema: with `$ref`, each inner `$id` is a distinct `#name`.")
    return on_values, on_keys


class _Work:
    """Works out how many subschemas one value can be checked against.

    With `$ref`, a short schema can double that number at each step, in place or down the data.
    """

    def __init__(self, root: Node, fields: Fields) -> None:
        self._root, self._fields = root, fields
        self._steps = 0

    def fan_out(self) -> int:
        pending, seen, most = deque([([self._root], 0)]), set(), 1
        while pending:
            starts, depth = pending.popleft()
            state = frozenset(Counter(map(id, starts)).items())
            if state in seen or depth > MAX_DEPTH:
                continue
            seen.add(state)
            nodes = self._applied(starts)
            most = max(most, len(nodes))
            for below in self._below(nodes):
                self._steps += len(nodes) + len(below)
                if self._steps > MAX_STEPS:
                    raise InvalidArgument("data_schema: is too intricate. Flatten it.")
                pending.append((below, depth + 1))
        return most

    def _applied(self, starts: list[Any]) -> list[Node]:
        """The subschemas that check one value, each as many times as it does."""
        nodes, pending = [], list(starts)
        while pending:
            if not isinstance(node := pending.pop(), dict):
                continue
            nodes.append(node)
            if len(nodes) > MAX_CHECKS_OF_A_VALUE:
                raise InvalidArgument(
                    f"data_schema: one value could meet more than {MAX_CHECKS_OF_A_VALUE} "
                    "subschemas. Look for a `$ref` that loops, or alternatives that recur."
                )
            if isinstance(ref := node.get("$ref"), str):
                pending.append(self._fields.resolve(f"#{ref.partition('#')[2]}"))
            for keyword in _ON_THE_SAME_VALUE:
                pending += _listed(node.get(keyword))
            pending += _named(node, "dependencies").values()
        return nodes

    @staticmethod
    def _below(nodes: list[Node]) -> Iterator[list[Any]]:
        """What may apply to each kind of child: by a declared key, by any other, and by place."""
        patterned = [each for node in nodes for each in _named(node, "patternProperties").values()]
        declared = [(_named(n, "properties"), n.get("additionalProperties")) for n in nodes]
        for key in {None, *(key for own, _ in declared for key in own)}:
            yield [*patterned, *filter(None, (own.get(key, other) for own, other in declared))]
        yield [node["propertyNames"] for node in nodes if "propertyNames" in node]
        shared = [node[keyword] for node in nodes for keyword in _ON_ITEMS if keyword in node]
        items = [_listed(node["items"]) for node in nodes if node.get("items")]
        for place in range(max(map(len, items), default=1)):
            yield [*shared, *(each[min(place, len(each) - 1)] for each in items)]


def _objects_in(value: Any) -> Iterator[Node]:
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _objects_in(item)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _named(node: Node, keyword: str) -> dict[Any, Any]:
    value = node.get(keyword)
    return value if isinstance(value, dict) else {}
