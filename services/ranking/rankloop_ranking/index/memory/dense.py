"""The dense vectors of one field, and searches of them with exact scores."""

from collections.abc import Sequence

import numpy as np

from rankloop_ranking.index.memory.arrays import Array, Growing, Passing, Rows, Scored, largest
from rankloop_ranking.index.memory.cells import Cells
from rankloop_ranking.index.memory.codes import Bounds, Codes, Rounded, Scan, products_with

# Below this many vectors, a scan of all of them is about as fast as choosing among cells.
MIN_TRAINED = 40_000
# The same goes for this share of as many that pass a filter, which are slower to fetch.
_FEW_SHARE = 1 / 3
# Vectors written since the last training are all scanned, until they are this share.
_UNPLACED_SHARE = 1 / 16
# A cell stands for a direction. A vector this much longer or shorter than most can win a dot
# product from any direction, so it stays out of the cells.
_ODD_LENGTH = 1.5
# A search stops when the farther half of what it has scanned gave this few of its best.
_JUDGED = 100
_LATE_SHARE = 0.02
_FIRST_SHARE = 1 / 32
_FIRST_CELLS = 16
_BLOCK_VALUES = 1 << 16


class DenseField:
    """Vectors stay in the slots where they arrived. Their codes are regrouped by training."""

    def __init__(self, dimensions: int, expected_bytes: int = 0) -> None:
        self.dimensions = dimensions
        room = expected_bytes // (4 * dimensions)
        self._vectors = Growing.empty(np.float32, dimensions, room=room)
        self.codes = Codes(dimensions, room)
        self.cells: Cells | None = None
        self._trained_size = 0

    @property
    def nbytes(self) -> int:
        cells = self.cells.nbytes if self.cells else 0
        return self._vectors.values.nbytes + self.codes.nbytes + cells

    def extend(self, rows: list[int], vectors: Sequence[Array]) -> None:
        for part in self._blocks(len(rows)):
            block, first = np.array(vectors[part], np.float32), len(self._vectors.values)
            self._vectors.extend(block)
            slots = np.arange(first, first + len(block))
            self.codes.extend(Rounded.of(block), slots, np.array(rows[part], np.int32))

    def search(
        self, query: Array, top_k: int, passing: Passing, cosine: bool, exact: bool
    ) -> tuple[Scored, bool]:
        """At least the best `top_k` and their ties, and whether some vectors went unseen."""
        codes = self.codes
        size = len(codes)
        query = np.array(query, np.float32, ndmin=2)
        scan = Scan(
            codes, size, Rounded.of(query), None if codes.is_within(passing) else passing, cosine
        )
        if exact or not len(codes.centres) or passing.total < MIN_TRAINED * _FEW_SHARE:
            bounds, approximate = scan.everything(), False
        else:
            bounds, approximate = _nearby(scan, top_k)
        wide = query.astype(np.float64)
        leaders = self._scores(scan, wide, bounds.places.take(largest(bounds.scores, top_k)))
        places = bounds.places[bounds.scores >= leaders.min(initial=np.inf)]
        return Scored(codes.rows.values.take(places), self._scores(scan, wide, places)), approximate

    def _scores(self, scan: Scan, query: Array, places: Array) -> Array:
        slots, scores = scan.codes.slots.values.take(places), np.empty(len(places))
        for part in self._blocks(len(places)):
            vectors = self._vectors.values.take(slots[part], axis=0)
            scores[part] = products_with(query, vectors.astype(np.float64))
        if not scan.cosine:
            return scores
        return cosines(scores, scan.codes.norms.values.take(places) * scan.query.norms[0])

    def _blocks(self, count: int) -> list[slice]:
        """Slices whose vectors fit the processor's cache."""
        step = max(_BLOCK_VALUES // self.dimensions, 1)
        return [slice(start, start + step) for start in range(0, count, step)]

    def needs_training(self) -> bool:
        size = len(self.codes)
        worn = self.cells is not None and self.cells.allowance < 0
        return size >= MIN_TRAINED and (worn or size - self._trained_size > size * _UNPLACED_SHARE)

    def grouped(self, cells: Cells | None) -> tuple[Cells, Codes]:
        """The present codes grouped by these cells, or by new ones. It changes nothing."""
        size = len(self.codes)
        codes, norms = self.codes.codes.values[:size], self.codes.norms.values[:size]
        cells, numbers = (cells or Cells.learn(codes)).place(codes)
        usual, count = np.median(norms), len(cells.centres)
        numbers[(norms > usual * _ODD_LENGTH) | (norms <= usual / _ODD_LENGTH)] = count
        order = numbers.argsort(kind="stable")
        grouped = Codes(self.dimensions)
        grouped.copy_from(self.codes, order)
        grouped.centres = cells.centres
        grouped.cell_starts = numbers.take(order).searchsorted(np.arange(count + 1))
        return cells, grouped

    def adopt(self, grouped: Codes) -> None:
        """Switches to what `grouped` gave, with the vectors that were added meanwhile."""
        self._trained_size = len(grouped)
        grouped.copy_from(self.codes, np.arange(len(grouped), len(self.codes)))
        self.codes = grouped

    def renumbered(self, new_rows: Rows) -> "DenseField":
        places = (new_rows[self.codes.rows.values] >= 0).nonzero()[0]
        copy = DenseField(self.dimensions)
        copy.codes.copy_from(self.codes, places, new_rows)
        copy._vectors.extend_from(self._vectors, copy.codes.slots.values)
        copy.codes.slots = Growing(np.arange(len(places), dtype=np.int32))
        copy.codes.centres, copy.cells = self.codes.centres, self.cells
        copy.codes.cell_starts = places.searchsorted(self.codes.cell_starts)
        copy._trained_size = int(places.searchsorted(self._trained_size))
        return copy


def cosines(products: Array, lengths: Array) -> Array:
    """Rounded, so that vectors of one direction tie whatever their lengths. Zero gives 0."""
    return np.divide(products, lengths, out=np.zeros(len(products)), where=lengths > 0).round(12)


def _nearby(scan: Scan, top_k: int) -> tuple[Bounds, bool]:
    """Scans the nearest cells, and twice as many each time, until the farther ones add little.

    So a query pays for its own difficulty and its filter's, and vectors with no structure get
    a full scan.
    """
    starts = scan.codes.cell_starts
    query = scan.query.codes.astype(np.float32)
    order = (-products_with(query, scan.codes.centres)).argsort()
    reached = (starts[1:] - starts[:-1]).take(order).cumsum()
    judged = max(top_k, _JUDGED)
    parts = [scan.ranges(starts[-1:], np.array([scan.size]))]
    unplaced, done = len(parts[0].places), 0
    goal = max(int(reached.searchsorted(reached[-1] * _FIRST_SHARE)), _FIRST_CELLS)
    while done < len(order):
        cells = order[done:goal]
        parts = [Bounds.joined([*parts, scan.ranges(starts[cells], starts[cells + 1])])]
        done, goal = goal, 2 * goal
        seen = len(parts[0].places)
        late = largest(parts[0].scores, judged) >= (unplaced + seen) // 2
        if seen - unplaced >= 8 * judged and late.sum() <= judged * _LATE_SHARE:
            break
    return parts[0], done < len(order)
