"""One collection of the ranking service: its calls, and hybrid search on top of them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec

from rankloop.connection import given, segment
from rankloop.errors import BadInput, NotFound
from rankloop.hybrid import BLEND_RANKER, CANDIDATES, Layout, hybrid_request
from rankloop.ids import PARENT_ID, own_id
from rankloop.moving import CollectionEngine
from rankloop.scope import Scope
from rankloop.shown import MAX_RESULTS, Shown

MAX_TOP_K = 1000


@dataclass(frozen=True)
class Hit:
    id: str
    """The id that the user gave the record. For a passage, it is its document's."""
    score: float
    data: dict[str, Any]
    object_id: str
    """The id of the data object in the API."""
    signals: dict[str, Any] = field(default_factory=dict, repr=False)
    """The API's `searchResultMetadata`, if the request asked for it."""


class Hits(list[Hit]):
    """Results, best first. `warnings` says why they were not reranked, if that failed."""

    def __init__(self, hits: Iterable[Hit] = (), warnings: Iterable[str] = ()) -> None:
        super().__init__(hits)
        self.warnings = list(warnings)
        self.event_id: str | None = None
        """The event that these results were queued as, if they were reported."""

    def as_shown(self, layout: Layout) -> list[Shown]:
        """As many as an event takes."""
        return [
            Shown(layout.text(hit.data), hit.id, hit.score, layout.title(hit.data))
            for hit in self[:MAX_RESULTS]
        ]


class Collection:
    def __init__(self, scope: Scope, collection_id: str) -> None:
        self._scope = scope
        self.id = collection_id
        self._layout: Layout | None = None

    @property
    def name(self) -> str:
        return f"{self._scope.location}/collections/{segment(self.id)}"

    @property
    def engine(self) -> CollectionEngine:
        """Where the collection is searched, and moving it."""
        return CollectionEngine(self._scope, self.id)

    def call(
        self,
        method: str,
        suffix: str = "",
        body: object = None,
        query: Mapping[str, object] | None = None,
        timeout: float | None = None,
    ) -> dict[str, Any]:
        """Any REST call under the collection's name, such as `/dataObjects:query`."""
        path = f"/v1beta/{self.name}{suffix}"
        return self._scope.connection.call(method, path, dict[str, Any], body, query, timeout)

    def layout(self) -> Layout:
        """Read once, and again if the collection is found to be gone."""
        if self._layout is None:
            self._layout = Layout.of(self.call("GET"))
        return self._layout

    def objects(
        self, data_fields: Sequence[str] = ("*",), filter: Mapping[str, Any] | None = None
    ) -> Iterator[tuple[str, dict[str, Any]]]:
        """The id and the data of every data object, by id."""
        body = given(outputFields={"dataFields": data_fields}, pageSize=1000, filter=filter)
        while True:
            page = self.call("POST", "/dataObjects:query", body)
            for found in page.get("dataObjects", ()):
                yield found["dataObjectId"], found.get("data", {})
            if not page.get("nextPageToken"):
                return
            body["pageToken"] = page["nextPageToken"]

    def batch_search(self, request: Mapping[str, Any]) -> list[Hits]:
        """The lists of a `dataObjects:batchSearch` request: just one, if it has `combine`."""
        try:
            reply = self.call("POST", "/dataObjects:batchSearch", request)
        except NotFound:
            self._layout = None
            raise
        return [_hits(results) for results in reply.get("results", ())]

    def search(
        self,
        query: str,
        *,
        top_k: int = 10,
        filter: Mapping[str, Any] | None = None,
        ranker: str | None = BLEND_RANKER,
    ) -> Hits:
        """Hybrid search, with the best passage standing for each document that was split."""
        if not 1 <= top_k <= MAX_TOP_K:
            raise BadInput(f"top_k must be from 1 to {MAX_TOP_K:,}.")
        layout = self.layout()
        depth = max(top_k, CANDIDATES) if layout.has_passages else top_k
        best: dict[str, Hit] = {}
        warnings: dict[str, None] = {}
        rest, ceiling = filter, float("inf")
        while True:
            request = hybrid_request(layout, query, top_k=depth, filter=rest, ranker=ranker)
            [hits] = self.batch_search(request)
            warnings.update(dict.fromkeys(hits.warnings))
            known = len(best)
            for hit in hits:
                best.setdefault(hit.id, replace(hit, score=min(hit.score, ceiling)))
            if len(best) >= top_k or len(hits) < depth or len(best) == known:
                return Hits([*best.values()][:top_k], warnings)
            # A few long documents took every place. The others follow, and never outscore them.
            others = {PARENT_ID: {"$nin": [*best]}}
            rest = {"$and": [filter, others]} if filter else others
            ceiling = min(hit.score for hit in best.values())


def _hits(results: Mapping[str, Any]) -> Hits:
    hits = []
    for result in results.get("results", ()):
        found = result["dataObject"]["dataObjectId"]
        # The server keeps no order of keys, and equal searches should print alike.
        data = msgspec.to_builtins(result["dataObject"].get("data", {}), order="sorted")
        score, signals = result.get("distance", 0), result.get("searchResultMetadata", {})
        hits.append(Hit(own_id(found, data), float(score), data, found, signals))
    warnings = results.get("searchResponseMetadata", {}).get("warnings", ())
    return Hits(hits, (warning.get("message", "") for warning in warnings))
