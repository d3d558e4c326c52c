"""The searches of one call, on an index in the cluster."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import groupby, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rankloop_common.errors import Aborted
from rankloop_ranking.index.filters import Filter
from rankloop_ranking.index.opensearch import statistics, vectors
from rankloop_ranking.index.opensearch.cluster import Json
from rankloop_ranking.index.opensearch.filters import passing
from rankloop_ranking.index.opensearch.index import ClusterIndex
from rankloop_ranking.index.opensearch.text import TextSearch
from rankloop_ranking.index.snapshot import Snapshot
from rankloop_ranking.index.text_queries import TextQuery
from rankloop_ranking.index.values import Hits, SparseVector

MAX_HELD_BYTES = 32 << 20
_LARGE_AT_ONCE = 16


class HitChanged(Aborted):
    """An object that this search found was changed before its data was read. Search again."""


class ClusterSnapshot(Snapshot):
    """It sees every write up to `version`, and each search may also see later ones.

    `with_data` makes each hit bring its data, which is then exactly what was searched.
    """

    def __init__(self, index: ClusterIndex, version: int, with_data: bool, deadline: float) -> None:
        self._index, self._deadline = index, deadline
        search_all = partial(index.search_all, deadline=deadline)
        self._statistics = statistics.IndexStatistics(index.name, version, search_all)
        self._room = MAX_HELD_BYTES if with_data else 0
        self._held: dict[str, bytes] = {}
        self._found_under: dict[str, list[Json]] = {}

    def count(self, where: "Filter | None" = None) -> int:
        request = statistics.counting(passing(where))
        return statistics.total(self._index.search(request, self._deadline))

    def ids(self, where: "Filter | None" = None, *, after: str = "", limit: int) -> list[str]:
        later = {"range": {"id": {"gt": after}}}
        return [id for [id] in self._first(limit, {"filter": later}, passing(where))]

    def data(self, ids: Iterable[str]) -> Iterator[bytes]:
        for held, run in groupby(ids, lambda id: id in self._held):
            if held:
                yield from map(self._held.__getitem__, run)
                continue
            for filters, alike in groupby(run, self._found_under.__getitem__):
                while some := list(islice(alike, _LARGE_AT_ONCE)):
                    yield from self._read(some, filters)

    def search_dense(
        self,
        field: str,
        vector: NDArray[np.float32],
        *,
        top_k: int,
        where: "Filter | None" = None,
        cosine: bool = False,
        exact: bool = True,
    ) -> Hits:
        order, allowed = vectors.dense_order(field, vector, cosine), passing(where)
        if self._index.graphs and not exact and vector.any():
            self._index.declare({field: len(vector)}, self._deadline)
            count = max(2 * top_k, self._index.candidates)
            near = vectors.neighbours(field, vector, count, cosine, allowed if where else None)
            hits = _hits(self._first(top_k, {"must": near}, allowed, order), approximate=True)
            if len(hits.ids) == top_k:  # Otherwise few objects pass, or the graph stopped short.
                return hits
        return _hits(self._first(top_k, {"filter": vectors.holders(field)}, allowed, order))

    def search_sparse(
        self,
        field: str,
        vector: SparseVector,
        *,
        top_k: int,
        where: "Filter | None" = None,
        cosine: bool = False,
    ) -> Hits:
        order, sharers = vectors.sparse_order(field, vector, cosine), vectors.sharers(field, vector)
        return _hits(self._first(top_k, {"filter": sharers}, passing(where), order))

    def search_text(self, query: TextQuery, *, top_k: int, where: "Filter | None" = None) -> Hits:
        search = TextSearch(query, self._statistics)
        found = self._first(top_k, {"must": search.query}, passing(where), {"_score": "desc"})
        return _hits(found, search.scale)

    def _first(self, count: int, clauses: Json, where: Json, *order: Json) -> list[list[Any]]:
        """The sort keys of the first objects that match and pass. The last key is the id."""
        request = {
            "query": {"bool": {"must": {"bool": clauses}, "filter": where}},
            "sort": [*order, {"id": "asc"}],
            "size": count,
            "track_total_hits": False,
            "stored_fields": ["data"] if self._room > 0 else "_none_",
        }
        hits = self._index.search(request, self._deadline)["hits"]["hits"]
        for hit in hits:
            data = hit["fields"]["data"][0].encode() if "fields" in hit else None
            self._note(hit["sort"][-1], where, data)
        return [hit["sort"] for hit in hits]

    def _note(self, id: str, where: Json, data: bytes | None) -> None:
        """Data is held only while it is known to pass every filter that found its object."""
        filters = self._found_under.setdefault(id, [])
        if where in filters:
            return
        if not filters and data is not None:
            self._held[id] = data
            self._room -= len(data)
        elif self._held.get(id) != data:
            self._held.pop(id, None)
        filters.append(where)

    def _read(self, ids: list[str], filters: list[Json]) -> list[bytes]:
        """The data as it is now, which must still pass each filter that it was found under."""
        request = {
            "query": {"bool": {"filter": [{"ids": {"values": ids}}, *filters]}},
            "size": len(ids),
            "stored_fields": ["data", "large_data"],
        }
        hits = self._index.search(request, self._deadline)["hits"]["hits"]
        found = {hit["_id"]: data for hit in hits for [data] in hit["fields"].values()}
        if not found.keys() >= set(ids):
            raise HitChanged
        return [found[id].encode() for id in ids]


def _hits(keys: list[list[Any]], scale: float = 1.0, approximate: bool = False) -> Hits:
    scores = [scale * score for score, _ in keys]
    return Hits([id for _, id in keys], scores, approximate)
