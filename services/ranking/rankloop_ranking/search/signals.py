"""Each result's rank and score at every step of a batch search."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from rankloop.ranking.v1.search_service_pb2 import SearchResult
from rankloop_common.blend import Finding
from rankloop_ranking.index import Hits
from rankloop_ranking.search.plans import Plan


class Reranked(NamedTuple):
    hits: Hits
    logits: dict[str, float]
    units: int


class Signals:
    """Set `fused` and `reranked` as those steps are done."""

    def __init__(self, plans: Sequence[Plan], lists: Sequence[Hits]) -> None:
        self._plans, self._lists = plans, lists
        self.fused: Hits | None = None
        self.reranked: Reranked | None = None

    def findings(self, ids: Sequence[str]) -> dict[str, list[Finding]]:
        return {
            id: [Finding(self._plans[at].key, rank, score) for at, rank, score in self._found[id]]
            for id in ids
        }

    def add_to(self, result: SearchResult, id: str, rank: int) -> None:
        """`rank` is the result's own, in the list that is returned."""
        signals = result.search_result_metadata
        for search, rank_there, score in self._found[id]:
            signals.search_distances.add(search_index=search, rank=rank_there, distance=score)
        if self.fused:
            signals.rrf_ranker_result.rank = self._fused_ranks[id]
            signals.rrf_ranker_result.score = self.fused.scores[self._fused_ranks[id] - 1]
        if self.reranked:
            last = signals.vertex_ranker_result
            last.rank, last.score, last.logit = rank, result.distance, self.reranked.logits[id]

    @cached_property
    def _found(self) -> dict[str, list[tuple[int, int, float]]]:
        """For each id: the search, and the rank and score there."""
        found = defaultdict(list)
        for search, hits in enumerate(self._lists):
            for rank, (id, score) in enumerate(zip(hits.ids, hits.scores, strict=True), 1):
                found[id].append((search, rank, score))
        return found

    @cached_property
    def _fused_ranks(self) -> dict[str, int]:
        return {id: rank for rank, id in enumerate(self.fused.ids if self.fused else (), 1)}
