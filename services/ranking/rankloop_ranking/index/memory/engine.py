"""The in-memory index of one collection, and the snapshots that searches read."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rankloop_ranking.index.filters import Filter
from rankloop_ranking.index.text_queries import TextQuery
from rankloop_ranking.index.values import DataObject, Hits, SparseVector


class Snapshot:
    """The collection as it was at one moment. It holds no lock, and needs no closing.

    Equal filters are evaluated once for all the searches of a snapshot. A vector field that no
    object has gives no hits. The caller checks `top_k`, and a query vector's size and values.
    """

    def count(self, where: "Filter | None" = None) -> int:
        """How many objects pass the filter."""
        raise NotImplementedError

    def ids(self, where: "Filter | None" = None, *, after: str = "", limit: int) -> list[str]:
        """The first ids past `after`, in byte order, of the objects that pass the filter."""
        raise NotImplementedError

    def data(self, ids: Iterable[str]) -> list[bytes]:
        """The JSON `data` of objects that this snapshot holds."""
        raise NotImplementedError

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
        """By dot product or cosine. Unless `exact`, it may use what `train` has built."""
        raise NotImplementedError

    def search_sparse(
        self,
        field: str,
        vector: SparseVector,
        *,
        top_k: int,
        where: "Filter | None" = None,
        cosine: bool = False,
    ) -> Hits:
        """Exactly, among the objects that share an index with the vector."""
        raise NotImplementedError

    def search_text(self, query: TextQuery, *, top_k: int, where: "Filter | None" = None) -> Hits:
        """By BM25. The query must have been parsed in the index's language."""
        raise NotImplementedError


class MemoryIndex:
    """One collection's objects. Every method is safe to call from any thread."""

    def __init__(self, language: str) -> None:
        raise NotImplementedError

    def apply(self, upserts: Sequence[DataObject] = (), deletes: Iterable[str] = ()) -> None:
        """Deletes, then upserts, as one step. An unknown id is no error; the last upsert wins."""
        raise NotImplementedError

    def snapshot(self) -> Snapshot:
        """The present state, for any number of searches. It costs nothing."""
        raise NotImplementedError

    @property
    def nbytes(self) -> int:
        """An estimate of the memory held. It also grows when a field is first searched."""
        raise NotImplementedError

    def needs_training(self, field: str) -> bool:
        """Whether `train` would speed up approximate searches of this dense field. Cheap."""
        raise NotImplementedError

    def train(self, field: str) -> bytes:
        """Builds the field's approximate index, and returns it for `restore`.

        It takes seconds, and holds up neither searches nor writes: call it in the background.
        """
        raise NotImplementedError

    def restore(self, field: str, saved: bytes) -> None:
        """Takes what `train` returned on any replica, however stale. Load the objects first."""
        raise NotImplementedError
