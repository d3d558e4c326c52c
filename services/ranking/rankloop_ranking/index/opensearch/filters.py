"""A filter as an OpenSearch query."""

import math
from collections.abc import Callable
from typing import Any

from rankloop_ranking.index.filters import Compare, Exists, Filter, OneOf, Substring
from rankloop_ranking.index.logic import AllOf, AnyOf, Not
from rankloop_ranking.index.opensearch.cluster import Json
from rankloop_ranking.index.opensearch.documents import ROOT, Label

NOTHING: Json = {"match_none": {}}

_RELATIONS = {"gt": "gt", "ge": "gte", "lt": "lt", "le": "lte"}
_HAS_SUBSTRING = """
    for (BytesRef held : doc['strings']) {
        String text = held.utf8ToString();
        if (text.startsWith(params.label)) {
            return text.indexOf(params.text, params.label.length()) >= 0;
        }
    }
    return false;
"""


def having(key: str) -> Json:
    return {"term": {"keys": key}}


def passing(where: "Filter | None") -> Json:
    """The objects that pass. The index's marks are no objects, though they match any negation."""
    if where is None:
        return having(ROOT.key)
    return {"bool": {"filter": [having(ROOT.key), translated(where, condition)]}}


def translated(tree: Any, leaf: Callable[[Any], Json]) -> Json:
    """A tree of `logic`'s nodes. A match scores the sum of the leaves that make it one."""
    match tree:
        case AllOf(parts):
            return {"bool": {"must": [translated(part, leaf) for part in parts]}}
        case AnyOf(parts):
            return any_of([translated(part, leaf) for part in parts])
        case Not(part):
            return {"bool": {"must_not": translated(part, leaf)}}
    return leaf(tree)


def any_of(queries: list[Json]) -> Json:
    return {"bool": {"should": queries}} if queries else NOTHING


def condition(leaf: OneOf | Compare | Substring | Exists) -> Json:
    label = Label.of(leaf.path)
    match leaf:
        case OneOf(_, strings, numbers, booleans):
            values: list[str | float | bool] = [*strings, *numbers, *booleans]
            return {"terms": {"keys": sorted(map(label.key_of, values))}}
        case Compare(_, relation, bound):
            other_end = ("lt", math.inf) if relation in ("gt", "ge") else ("gt", -math.inf)
            ends = [(_RELATIONS[relation], bound), other_end]
            return {"range": {"numbers": {name: label.address_of(end) for name, end in ends}}}
        case Substring(_, text):
            script = {"source": _HAS_SUBSTRING, "params": {"label": label.key, "text": text}}
            return {"bool": {"filter": [having(label.key), {"script": {"script": script}}]}}
    return having(label.key)
