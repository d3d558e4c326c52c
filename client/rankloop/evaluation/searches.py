"""Runs the searches that are measured, timing each, and never passes a fallback off as reranked."""

import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from rankloop.collection import Collection, Hit, Hits
from rankloop.errors import RankloopError
from rankloop.hybrid import BLEND_RANKER, hybrid_request
from rankloop.ids import ORIGINAL_ID, PARENT_ID
from rankloop_common import blend
from rankloop_common.blend import LOGIT, Blend, Finding, search_key

ID_FIELDS = (ORIGINAL_ID, PARENT_ID)
RERANKER_ALONE = Blend({LOGIT: 1.0})
_PAUSES = (0.0, 0.5, 2.0)
"""A model that was loading, or a queue that was full, gets two more chances."""


class NotReranked(RankloopError):
    """The reranker failed, and the service answered with the fused list."""


class Ranking(NamedTuple):
    ids: list[str]
    seconds: float | None = None


class Candidate(NamedTuple):
    """A result that was reranked."""

    id: str
    object_id: str
    signals: Mapping[str, float]


def order(candidates: Sequence[Candidate], by: Blend) -> list[str]:
    """The ids in the order that the service gives them when it serves that blend."""
    ordered = sorted(candidates, key=lambda each: (-by.mix(each.signals), each.object_id))
    return [each.id for each in ordered]


class Searches:
    """The hybrid search of `rankloop search`, and its steps."""

    def __init__(self, collection: Collection) -> None:
        self._collection = collection
        self._layout = layout = collection.layout()
        self.keys = {"text": search_key("text", layout.text_fields)}
        """Each search's name in the blend, in the order of the request."""
        if layout.vector_field:
            self.keys["semantic"] = search_key("semantic", [layout.vector_field])

    def alone(self, query: str, kind: str) -> Ranking:
        request = self._request(query, ranker=None)
        search = request["searches"][[*self.keys].index(kind)]
        return self._ranking(request | {"searches": [search]})

    def fused(self, query: str, weights: Sequence[float] = ()) -> Ranking:
        return self._ranking(self._request(query, ranker=None, weights=weights))

    def blended(self, query: str) -> tuple[list[Candidate], float]:
        """The candidates in the order that is served, and the seconds that the call took."""
        request = self._request(query, ranker=BLEND_RANKER, signals=True)
        for pause in _PAUSES:
            time.sleep(pause)
            hits, seconds = self._timed(request)
            if not hits.warnings:
                return self._candidates(hits), seconds
        raise NotReranked(f"The reranker failed, so nothing was scored: {hits.warnings[0]}")

    def _request(self, query: str, **options: Any) -> dict[str, Any]:
        return hybrid_request(self._layout, query, data_fields=ID_FIELDS, **options)

    def _timed(self, request: Mapping[str, Any]) -> tuple[Hits, float]:
        started = time.perf_counter()
        [hits] = self._collection.batch_search(request)
        return hits, time.perf_counter() - started

    def _ranking(self, request: Mapping[str, Any]) -> Ranking:
        hits, seconds = self._timed(request)
        return Ranking([hit.id for hit in hits], seconds)

    def _candidates(self, hits: Hits) -> list[Candidate]:
        rows = blend.signals([self._signals(hit) for hit in hits])
        return [Candidate(hit.id, hit.object_id, row) for hit, row in zip(hits, rows, strict=True)]

    def _signals(self, hit: Hit) -> blend.Candidate:
        keys = [*self.keys.values()]
        findings = [
            Finding(keys[each.get("searchIndex", 0)], each["rank"], each.get("distance", 0.0))
            for each in hit.signals["searchDistances"]
        ]
        logit = hit.signals["vertexRankerResult"]["logit"]
        return blend.Candidate(logit, hit.signals["rrfRankerResult"]["rank"], findings)
