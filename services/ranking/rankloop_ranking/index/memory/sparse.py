"""The sparse vectors of one field, and their exact scores."""

from collections.abc import Sequence

import numpy as np

from rankloop_ranking.index.memory.arrays import Array, Mask, Rows, Scored, sum_by_row
from rankloop_ranking.index.memory.columns import Entries
from rankloop_ranking.index.memory.dense import cosines
from rankloop_ranking.index.memory.postings import Postings, Segment
from rankloop_ranking.index.values import SparseVector


class SparseField:
    """Sums run in the order of the indices, so equal vectors get equal scores."""

    def __init__(self) -> None:
        self._postings = Postings()
        self._norms = Entries(np.float64)

    @property
    def nbytes(self) -> int:
        return self._postings.nbytes + self._norms.nbytes

    def extend(self, rows: list[int], vectors: Sequence[SparseVector]) -> None:
        indices = np.concatenate([vector.indices for vector in vectors]).astype(np.int64)
        values = np.concatenate([vector.values for vector in vectors], dtype=np.float32)
        owners = np.repeat(np.arange(len(rows)), [len(vector.indices) for vector in vectors])
        order = indices.argsort(kind="stable")
        owners, values = owners.take(order), values.take(order)
        squares = np.bincount(owners, np.square(values, dtype=np.float64), len(rows))
        self._norms.extend(rows, np.sqrt(squares))
        self._postings.add(
            Segment.of(indices.take(order), np.array(rows, np.int32).take(owners), values)
        )
        self._postings.settle()

    def search(self, query: SparseVector, mask: Mask, cosine: bool) -> Scored:
        order = np.argsort(query.indices)
        indices = np.asarray(query.indices, np.int64).take(order)
        weights: Array = np.asarray(query.values, np.float64).take(order)
        parts = [
            Scored(rows, products).at(mask.take(rows, mode="clip").nonzero()[0])
            for rows, products in self._postings.weighted(indices, weights)
        ]
        found = sum_by_row(parts, len(mask))
        if not cosine:
            return found
        rows, norms = self._norms.below(len(mask))
        lengths = norms.take(rows.searchsorted(found.rows)) * np.sqrt(np.square(weights).sum())
        return Scored(found.rows, cosines(found.scores, lengths))

    def renumbered(self, new_rows: Rows) -> "SparseField":
        copy = SparseField()
        copy._postings = self._postings.renumbered(new_rows)
        copy._norms = self._norms.renumbered(new_rows)
        return copy
