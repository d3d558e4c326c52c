"""What a search may ask of an engine."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from rankloop_ranking.index.filters import Filter
from rankloop_ranking.index.text_queries import TextQuery
from rankloop_ranking.index.values import Hits, SparseVector


@dataclass(frozen=True)
class Needs:
    """What a call is going to ask of its snapshot."""

    fields: frozenset[str] = frozenset()
    """The engine's vector fields that it searches."""
    approximate: frozenset[str] = frozenset()
    """Those of them for which an index may be used."""
    data: bool = False
    """Whether it reads the data of what it finds."""


class Snapshot(Protocol):
    """A collection with every write up to some moment. It holds no lock, and needs no closing.

    A vector field that no object has gives no hits. The caller checks `top_k`, and a query vector's
    size and values.
    """

    def count(self, where: "Filter | None" = None) -> int:
        """How many objects pass the filter."""

    def ids(self, where: "Filter | None" = None, *, after: str = "", limit: int) -> list[str]:
        """The first ids past `after`, in byte order, of the objects that pass the filter."""

    def data(self, ids: Iterable[str]) -> Iterable[bytes]:
        """The JSON `data` of objects that this snapshot has found, as it passed their filter."""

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
        """By dot product or cosine. Unless `exact`, it may miss some objects."""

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

    def search_text(self, query: TextQuery, *, top_k: int, where: "Filter | None" = None) -> Hits:
        """By BM25F. The query must have been parsed in the collection's language."""
