"""The blend that the ranking service stores for a collection."""

import msgspec

from rankloop.connection import segment
from rankloop.scope import Scope
from rankloop_common.blend import Blend


class Served(msgspec.Struct):
    learnt: bool
    stale: bool
    """A learnt blend is stored but ignored, because the reranker has changed."""
    reranker_digest: str


class StoredBlend:
    def __init__(self, scope: Scope, collection_id: str) -> None:
        self._api = scope.connection
        self._path = f"{scope.project_path}/collections/{segment(collection_id)}/blend"

    def get(self) -> Served:
        return self._api.call("GET", self._path, Served)

    def set(self, blend: Blend, reranker_digest: str) -> Served:
        """Refused if the reranker is no longer the one that it was learnt with."""
        weights = [{"signal": name, "weight": weight} for name, weight in blend.weights.items()]
        body = {"weights": weights, "bias": blend.bias, "reranker_digest": reranker_digest}
        return self._api.call("PUT", self._path, Served, body)

    def reset(self) -> Served:
        return self._api.call("DELETE", self._path, Served)
