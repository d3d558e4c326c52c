"""Lists of rows by key, such as a term or a sparse index, with a value for each entry."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rankloop_ranking.index.memory.arrays import NO_ROWS, Array, Rows, found_in, run_bounds, spans

_SIZE_RATIO = 8
_SMALL_SEGMENT = 2048


class Segment(NamedTuple):
    """The entries of `keys[i]` are at `offsets[i]:offsets[i + 1]`, in row order."""

    keys: Array
    offsets: Array
    rows: Rows
    values: Array

    @classmethod
    def of(cls, keys: Array, rows: Rows, values: Array) -> "Segment":
        """From entries that are sorted by key and then by row."""
        offsets = run_bounds(keys)
        return cls(keys.take(offsets[:-1]), offsets, rows, values)

    def renumbered(self, new_rows: Rows) -> "Segment":
        rows = new_rows[self.rows]
        kept = rows >= 0
        sizes = np.add.reduceat(kept, self.offsets[:-1], dtype=np.int32)
        offsets = np.append(0, np.cumsum(sizes[sizes > 0]))
        return Segment(self.keys[sizes > 0], offsets, rows[kept], self.values[kept])


class Postings:
    """Immutable segments, each far smaller than the last, so a write rewrites little."""

    def __init__(self, segments: Sequence[Segment] = ()) -> None:
        self._segments = tuple(segment for segment in segments if len(segment.rows))

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for segment in self._segments for array in segment)

    def add(self, segment: Segment) -> None:
        """Its rows must come after all the earlier ones. Call `settle` after the last."""
        if len(segment.rows):
            self._segments += (segment,)

    def settle(self) -> None:
        """Merges the newest segments, from the first that isn't far larger than the rest."""
        later = sum(len(segment.rows) for segment in self._segments)
        for place, segment in enumerate(self._segments[:-1]):
            later -= len(segment.rows)
            if len(segment.rows) < max(_SIZE_RATIO * later, _SMALL_SEGMENT):
                self._segments = (*self._segments[:place], _merged(self._segments[place:]))
                return

    def get(self, key: int, size: int) -> tuple[Rows, Array]:
        """A key's rows below `size`, in order, and their values."""
        found = []
        for keys, offsets, rows, values in self._segments:
            place = keys.searchsorted(key)
            if place < len(keys) and keys[place] == key:
                start, end = offsets[place : place + 2].tolist()
                if rows[end - 1] >= size:
                    end = start + rows[start:end].searchsorted(size)
                found.append((rows[start:end], values[start:end]))
        if len(found) <= 1:
            return found[0] if found else (NO_ROWS, NO_ROWS)
        all_rows, all_values = zip(*found, strict=True)
        return np.concatenate(all_rows), np.concatenate(all_values)

    def weighted(self, keys: Array, weights: Array) -> list[tuple[Rows, Array]]:
        """The entries of many keys, with each value multiplied by its key's weight."""
        found = []
        for segment in self._segments:
            places, present = found_in(segment.keys, keys)
            starts = segment.offsets[places]
            sizes = segment.offsets[places + 1] - starts
            entries = spans(starts, sizes)
            products = segment.values.take(entries) * np.repeat(weights[present], sizes)
            found.append((segment.rows.take(entries), products))
        return found

    def renumbered(self, new_rows: Rows) -> "Postings":
        """A copy with each row's new number, and without those whose number is -1."""
        return Postings([segment.renumbered(new_rows) for segment in self._segments])


def _merged(segments: Sequence[Segment]) -> Segment:
    keys = np.sort(np.concatenate([segment.keys for segment in segments]))
    keys = keys.take(run_bounds(keys)[:-1])
    places = [keys.searchsorted(segment.keys) for segment in segments]
    offsets = np.zeros(len(keys) + 1, np.int64)
    for segment, at in zip(segments, places, strict=True):
        offsets[at + 1] += np.diff(segment.offsets)
    np.cumsum(offsets, out=offsets)
    rows = np.empty(offsets[-1], np.int32)
    values = np.empty(offsets[-1], segments[0].values.dtype)
    filled = offsets[:-1].copy()
    for segment, at in zip(segments, places, strict=True):
        sizes = np.diff(segment.offsets)
        targets = spans(filled[at], sizes)
        rows[targets], values[targets] = segment.rows, segment.values
        filled[at] += sizes
    return Segment(keys, offsets, rows, values)
