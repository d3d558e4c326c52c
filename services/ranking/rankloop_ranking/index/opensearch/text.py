"""A text query as an OpenSearch query that scores by BM25F, as the embedded engine does.

Lucene's own statistics count deleted documents and differ between the copies of a shard, so a
search would change with the node that answers. These are counted over the live objects instead.
"""

from collections.abc import Hashable, Mapping
from typing import Protocol

from rankloop_common.errors import InvalidArgument
from rankloop_ranking.index.filters import OneOf
from rankloop_ranking.index.logic import leaves
from rankloop_ranking.index.opensearch import filters
from rankloop_ranking.index.opensearch.cluster import Json
from rankloop_ranking.index.opensearch.documents import LENGTH_BITS, Label
from rankloop_ranking.index.relevance import K1, MOST_REPEATS, B, rarity
from rankloop_ranking.index.text_queries import Exact, Phrase, TextQuery

MAX_LOOKUPS = 16_384

_LENGTH = f"""
    long length = 0, label = params.label;
    ScriptDocValues.Longs lengths = doc['lengths'];
    for (int place = 0; place < lengths.size() && length == 0; place++) {{
        long entry = lengths.get(place).longValue();
        length = entry >> {LENGTH_BITS} == label ? entry & {(1 << LENGTH_BITS) - 1} : 0;
    }}
"""
# A phrase's own score counts each of its occurrences once for every term.
_WEIGHT = f"""{_LENGTH}
    double terms = params.terms, slope = params.slope;
    double repeats = terms == 1 ? Math.min(_score, {MOST_REPEATS}) : _score / terms;
    return repeats / ({1 - B} + slope * length);
"""
_SATURATED = f"return (double) params.ceiling * _score / (_score + {K1});"


class Statistics(Protocol):
    def counts(self, queries: Mapping[Hashable, Json]) -> Mapping[Hashable, int]: ...

    def mean_length(self, path: str) -> float: ...


def total_length(path: str) -> Json:
    """The aggregation that counts a field's words."""
    params = {"label": Label.of(path).number}
    return {"sum": {"script": {"source": f"{_LENGTH} return length;", "params": params}}}


class TextSearch:
    """A hit's score in OpenSearch, times `scale`, is its BM25F score."""

    def __init__(self, tree: TextQuery, statistics: Statistics) -> None:
        self._statistics = statistics
        words: list[Phrase | Exact] = list(leaves(tree))
        lookups: dict[Hashable, Json] = {None: filters.passing(None)}
        for leaf in words:
            lookups |= _lookups(leaf)
            if len(lookups) > MAX_LOOKUPS:
                raise InvalidArgument(
                    f"text_search: in OpenSearch a search has at most {MAX_LOOKUPS:,} words, "
                    "counted once for each field."
                )
        self._counts = statistics.counts(lookups)
        self._ceilings = {leaf: self._ceiling(leaf) for leaf in words}
        # Boosts may be past the range of OpenSearch's scores.
        self.scale = max(self._ceilings.values(), default=1.0)
        self.query = filters.translated(tree, self._scored)

    def _ceiling(self, leaf: Phrase | Exact) -> float:
        matches = max(self._counts[key] for key in _lookups(leaf))
        ceiling = leaf.boost * rarity(min(matches, self._counts[None]), self._counts[None])
        return ceiling / (1 + K1) if isinstance(leaf, Exact) else ceiling

    def _scored(self, leaf: Phrase | Exact) -> Json:
        ceiling, lookups = self._ceilings[leaf] / self.scale, _lookups(leaf)
        if isinstance(leaf, Exact):
            return {"constant_score": {"filter": lookups[leaf.text, leaf.path], "boost": ceiling}}
        weights = [
            _script_score(
                lookups[leaf.terms, path],
                _WEIGHT,
                label=Label.of(path).number,
                slope=B / self._statistics.mean_length(path),
                terms=len(leaf.terms),
            )
            for path in leaf.paths
            if self._counts[leaf.terms, path]
        ]
        if not weights:
            return filters.NOTHING
        return _script_score(filters.any_of(weights), _SATURATED, ceiling=ceiling)


def _lookups(leaf: Phrase | Exact) -> dict[Hashable, Json]:
    """For each of the leaf's fields, the query that finds it there."""
    if isinstance(leaf, Exact):
        equal = OneOf(leaf.path, strings=frozenset([leaf.text]))
        return {(leaf.text, leaf.path): filters.condition(equal)}
    kind = "term" if len(leaf.terms) == 1 else "match_phrase"
    return {
        (leaf.terms, path): {kind: {"terms": Label.of(path).phrase_of(leaf.terms)}}
        for path in leaf.paths
    }


def _script_score(query: Json, source: str, **params: float) -> Json:
    return {"script_score": {"query": query, "script": {"source": source, "params": params}}}
