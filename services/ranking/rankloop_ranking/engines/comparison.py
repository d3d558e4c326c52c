"""Holds the engine that a collection is moving to against an exact search in memory.

The exact search takes the objects a page at a time, so a collection of any size can be compared.
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any, NamedTuple

import msgspec

from rankloop.ranking.v1.search_pb2 import OutputFields
from rankloop_ranking.collections.directory import Entry
from rankloop_ranking.index import DataObject, Filter, Hits, MemoryIndex, parse_text
from rankloop_ranking.index.analysis import analyzer_for
from rankloop_ranking.index.filters import OneOf
from rankloop_ranking.index.logic import Not
from rankloop_ranking.objects.indexed import indexed
from rankloop_ranking.objects.store import Stored
from rankloop_ranking.search.plans import Plan

MIN_RECALL = 0.95
SAMPLED_OBJECTS = 32
TOP_K = 50
_QUERY_WORDS = 4
_VECTORS_AN_OBJECT = 2


class _Expected(NamedTuple):
    negated_score: float
    id: str
    etag: int


class Comparison:
    """Searches for each of some objects: by its vectors and its words, with a filter and without.

    Feed every page to `take`, run `plans` on the other engine, and then ask for the `recall`.
    """

    def __init__(self, entry: Entry, sample: Sequence[Stored]) -> None:
        self._entry = entry
        objects = (indexed(row, entry, ()) for row in sample)
        self.plans = [plan for at, each in enumerate(objects) for plan in _plans(entry, each, at)]
        self._expected: list[list[_Expected]] = [[] for _ in self.plans]

    @property
    def expected_ids(self) -> set[str]:
        return {each.id for expected in self._expected for each in expected}

    def take(self, page: Sequence[Stored]) -> None:
        index, etags = MemoryIndex(self._entry.definition.language), {r.id: r.etag for r in page}
        index.apply([indexed(row, self._entry, ()) for row in page])
        for plan, expected in zip(self.plans, self._expected, strict=True):
            hits = replace(plan, index=None).run(index.snapshot())
            pairs = zip(hits.ids, hits.scores, strict=True)
            more = [_Expected(-score, id, etags[id]) for id, score in pairs]
            expected[:] = heapq.nsmallest(TOP_K, expected + more)

    def recall(self, answers: Sequence[Hits], etag_of: Callable[[str], int | None]) -> float:
        """That of the worst kind of search. `etag_of` is read after the answers, so an object that
        was written meanwhile is left out."""
        shares = defaultdict(list)
        for plan, expected, hits in zip(self.plans, self._expected, answers, strict=True):
            if kept := [each for each in expected if etag_of(each.id) == each.etag]:
                shares[plan.key].append(fmean(_is_met(each, hits, plan) for each in kept))
        return min(map(fmean, shares.values()), default=1.0)


def _is_met(expected: _Expected, hits: Hits, plan: Plan) -> bool:
    """It was found, or the list is full of objects that are as good. A text score depends on the
    page that it came from, so there any full list is."""
    if expected.id in hits.ids:
        return True
    if len(hits.ids) < TOP_K:
        return False
    score, last = -expected.negated_score, hits.scores[-1]
    return not plan.field or score <= last or math.isclose(score, last)


def _plans(entry: Entry, source: DataObject, turn: int) -> Iterator[Plan]:
    assert isinstance(source.data, bytes)
    fields, language = entry.definition.fields, entry.definition.language
    values = list(_scalars(msgspec.json.decode(source.data), ""))
    where: Filter | None = None
    if values and turn % 2:
        # Equal to one object's value is often a narrow filter, and unequal a wide one.
        where = _equal_to(*values[turn // 2 % len(values)])
        where = where if turn % 4 == 1 else Not(where)

    def plan(key: str, query: Any, **more: Any) -> Plan:
        return Plan(key, query, TOP_K, where, OutputFields(), **more)

    vectors = [*source.dense.items(), *source.sparse.items()]
    for place in range(min(len(vectors), _VECTORS_AN_OBJECT)):
        name, vector = vectors[(turn * _VECTORS_AN_OBJECT + place) % len(vectors)]
        yield plan(name, vector, field=name, index="any", cosine=turn % 3 == 0)
    texts = [
        (path, value)
        for path, value in values
        if isinstance(value, str) and (field := fields.find(path)) and "string" in field.kinds
    ]
    path, text = max(texts, key=lambda each: len(each[1]), default=("", ""))
    if words := " ".join(analyzer_for(language).words(text)[:_QUERY_WORDS]):
        yield plan("", parse_text(words, [path], fields, language=language, match_all=True))


def _equal_to(path: str, value: str | float | bool) -> OneOf:
    if isinstance(value, str):
        return OneOf(path, strings=frozenset([value]))
    if isinstance(value, bool):
        return OneOf(path, booleans=frozenset([value]))
    return OneOf(path, numbers=frozenset([value]))


def _scalars(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    """Of a list, only the first item."""
    if isinstance(value, dict):
        for name, item in value.items():
            if name and "." not in name:
                yield from _scalars(item, f"{path}.{name}" if path else name)
    elif isinstance(value, list):
        yield from _scalars(value[0], path) if value else ()
    elif value is not None:
        yield path, value
