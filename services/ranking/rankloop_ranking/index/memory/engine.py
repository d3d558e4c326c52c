"""The in-memory index of one collection, and the snapshots that searches read."""

import threading
from bisect import bisect_right
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from rankloop_ranking.index.filters import Filter
from rankloop_ranking.index.memory.arrays import (
    Mask,
    Rows,
    Scored,
    kth_largest,
    release_free_memory,
)
from rankloop_ranking.index.memory.bm25 import TextSearch
from rankloop_ranking.index.memory.cells import Cells
from rankloop_ranking.index.memory.table import Table
from rankloop_ranking.index.memory.view import View
from rankloop_ranking.index.snapshot import Snapshot
from rankloop_ranking.index.text_queries import TextQuery
from rankloop_ranking.index.values import DataObject, Hits, SparseVector

_FEW_TIES = 1024


class MemorySnapshot(Snapshot):
    """It stays as it was at one moment. Equal filters are evaluated once for all its searches."""

    def __init__(self, view: View) -> None:
        self._view = view

    def count(self, where: "Filter | None" = None) -> int:
        return self._view.live if where is None else self._view.passing(where).total

    def ids(self, where: "Filter | None" = None, *, after: str = "", limit: int) -> list[str]:
        table, mask = self._view.table, self._view.passing(where).mask
        order = table.id_order(self._view.size)
        start = bisect_right(order.data, after, key=table.ids.__getitem__)
        return [table.ids[row] for row in _first_passing(order[start:], mask, limit).tolist()]

    def data(self, ids: Iterable[str]) -> list[bytes]:
        return self._view.table.data_of(ids, self._view.size)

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
        if (vectors := self._view.table.dense.get(field)) is None:
            return Hits([], [])
        found, approximate = vectors.search(vector, top_k, self._view.passing(where), cosine, exact)
        return self._best(found, top_k, approximate)

    def search_sparse(
        self,
        field: str,
        vector: SparseVector,
        *,
        top_k: int,
        where: "Filter | None" = None,
        cosine: bool = False,
    ) -> Hits:
        if (vectors := self._view.table.sparse.get(field)) is None:
            return Hits([], [])
        return self._best(vectors.search(vector, self._view.passing(where).mask, cosine), top_k)

    def search_text(self, query: TextQuery, *, top_k: int, where: "Filter | None" = None) -> Hits:
        found = TextSearch(self._view, query, self._view.passing(where)).best(top_k)
        return self._best(found, top_k)

    def _best(self, found: Scored, top_k: int, approximate: bool = False) -> Hits:
        view = self._view
        least = kth_largest(found.scores, top_k)
        rows, scores = found.at((found.scores >= least).nonzero()[0])
        id_of = view.table.ids.__getitem__
        if len(rows) > 2 * top_k:  # Of many that tie for the last place, the first ids are enough.
            ahead = scores > least
            tied = self._first_by_id(rows[~ahead], top_k)
            rows = np.concatenate([rows[ahead], tied])
            scores = np.concatenate([scores[ahead], np.full(len(tied), least)])
        best = sorted(zip((-scores).tolist(), map(id_of, rows.tolist()), strict=True))[:top_k]
        return Hits([id for _, id in best], [-score for score, _ in best], approximate)

    def _first_by_id(self, rows: Rows, count: int) -> Rows:
        view = self._view
        if len(rows) <= max(_FEW_TIES, view.size // 64):
            return np.array(sorted(rows.tolist(), key=view.table.ids.__getitem__)[:count])
        mask = np.zeros(view.size + 1, bool)
        mask[rows] = True
        return _first_passing(view.table.id_order(view.size), mask, count)


class MemoryIndex:
    """One collection's objects. Every method is safe to call from any thread."""

    def __init__(self, language: str, expected_bytes: int = 0) -> None:
        """About how many bytes of data and vectors are to come, which spares it some copying."""
        self._view = View(Table(language, expected_bytes))
        self._writing = threading.Lock()
        self._training = threading.Lock()

    def apply(self, upserts: Sequence[DataObject] = (), deletes: Iterable[str] = ()) -> None:
        """Deletes, then upserts, as one step. An unknown id is no error; the last upsert wins."""
        with self._writing:
            table = self._view.table
            table.write(upserts, deletes)
            # Its cost is shared among the many writes that it took to make this much garbage.
            self._view = View(table.compacted() if table.has_much_garbage() else table)

    def snapshot(self) -> MemorySnapshot:
        """The present state, for any number of searches. It costs nothing."""
        return MemorySnapshot(self._view)

    @property
    def nbytes(self) -> int:
        """An estimate of the memory held. It also grows when a field is first searched."""
        return self._view.table.nbytes

    def needs_training(self, field: str) -> bool:
        """Whether `train` would speed up approximate searches of this dense field. Cheap."""
        vectors = self._view.table.dense.get(field)
        return vectors is not None and vectors.needs_training()

    def train(self, field: str) -> bytes:
        """Builds the field's approximate index, and returns it for `restore`.

        It takes seconds, and holds up neither searches nor writes: call it in the background.
        """
        with self._training:
            cells = self._view.table.dense[field].cells
            return self._group(field, cells if cells and cells.allowance >= 0 else None).to_bytes()

    def restore(self, field: str, saved: bytes) -> None:
        """Takes what `train` returned on any replica, however stale. Load the objects first."""
        with self._training:
            if self.needs_training(field):
                self._group(field, Cells.from_bytes(saved))

    def _group(self, field: str, cells: Cells | None) -> Cells:
        vectors = self._view.table.dense[field]
        cells, grouped = vectors.grouped(cells)
        with self._writing:
            present = self._view.table.dense[field]
            present.cells = cells
            # After a compaction the field still needs training, which these cells make quick.
            if present is vectors:
                vectors.adopt(grouped)
        release_free_memory()
        return cells


def _first_passing(rows: Rows, mask: Mask, limit: int) -> Rows:
    end = 4 * limit
    while True:
        passing = rows[:end][mask.take(rows[:end], mode="clip")]
        if len(passing) >= limit or end >= len(rows):
            return passing[:limit]
        end *= 8
