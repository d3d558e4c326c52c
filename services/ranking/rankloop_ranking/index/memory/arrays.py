"""Arrays that grow while they are read, and the arithmetic that searches share."""

import ctypes
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]
Rows: TypeAlias = NDArray[np.int32]
Mask: TypeAlias = NDArray[np.bool_]

NO_ROWS: Rows = np.empty(0, np.int32)

_SAMPLE_STEP = 16
_SAMPLED = 4


class Growing:
    """An append-only array for one writer. A reader's `values` never change under it."""

    def __init__(self, start: Array) -> None:
        self.values = self._room = start

    @classmethod
    def empty(cls, dtype: DTypeLike, *width: int, room: int = 0) -> "Growing":
        """With `room` for that many items before it is first copied."""
        array = cls(np.empty((room, *width), dtype))
        array.values = array.values[:0]
        return array

    def extend(self, more: ArrayLike) -> None:
        more = np.asarray(more)
        self._spare(len(more))[:] = more
        self.values = self._room[: len(self.values) + len(more)]

    def pad(self, size: int, value: int) -> None:
        self.extend(np.full(size - len(self.values), value))

    def extend_from(self, source: "Growing", places: Array) -> None:
        """Without a copy on the way, which numpy makes in any other mode."""
        if len(places):
            source.values.take(places, axis=0, out=self._spare(len(places)), mode="clip")
            self.values = self._room[: len(self.values) + len(places)]

    def _spare(self, count: int) -> Array:
        size, end = len(self.values), len(self.values) + count
        if end > len(self._room):
            # Room costs no memory until it is written to.
            self._room = np.empty((2 * end, *self.values.shape[1:]), self.values.dtype)
            self._room[:size] = self.values
        return self._room[size:end]


class Packed:
    """Byte strings end to end, which spares each a Python object."""

    def __init__(self, room: int) -> None:
        self._bytes = Growing.empty(np.uint8, room=room)
        self.offsets = Growing(np.zeros(1, np.int64))

    def extend(self, items: Sequence[bytes]) -> None:
        ends = np.cumsum(list(map(len, items)), dtype=np.int64) + len(self._bytes.values)
        self._bytes.extend(np.frombuffer(b"".join(items), np.uint8))
        self.offsets.extend(ends)

    def get(self, places: Array) -> list[bytes]:
        offsets, everything = self.offsets.values, self._bytes.values.data
        starts, ends = offsets.take(places).tolist(), offsets.take(places + 1).tolist()
        return [everything[start:end].tobytes() for start, end in zip(starts, ends, strict=True)]


class Passing(NamedTuple):
    """The live rows that pass a filter.

    The mask has one more place than there are rows, which is false: reading it with
    `mode="clip"` leaves out the rows that were written later.
    """

    mask: Mask
    total: int


class Scored(NamedTuple):
    """Rows, each with a number."""

    rows: Rows
    scores: Array

    def at(self, places: Array) -> "Scored":
        return Scored(self.rows.take(places), self.scores.take(places))


NOTHING = Scored(NO_ROWS, np.empty(0))


def rows_of(mask: Mask) -> Rows:
    return mask.nonzero()[0].astype(np.int32)


def spans(starts: Array, sizes: Array) -> Array:
    """The ranges of these starts and sizes, one after another."""
    numbers: Array = (starts - sizes.cumsum() + sizes).repeat(sizes)
    numbers += np.arange(len(numbers))
    return numbers


def run_bounds(ordered: Array) -> Array:
    """Where each run of equal values begins, and where the last one ends."""
    return _edges(ordered).nonzero()[0]


def _edges(ordered: Array) -> Mask:
    edges = np.empty(len(ordered) + 1, bool)
    edges[0] = edges[-1] = True
    np.not_equal(ordered[1:], ordered[:-1], out=edges[1:-1])
    return edges


def found_in(ordered: Array, wanted: Array) -> tuple[Array, Array]:
    """The places of the values that both have: in `ordered`, and in `wanted`."""
    if not len(ordered):
        return NO_ROWS, NO_ROWS
    places = ordered.searchsorted(wanted)
    found = (ordered.take(places, mode="clip") == wanted).nonzero()[0]
    return places.take(found), found


def kth_largest(scores: Array, k: int) -> float:
    """Minus infinity if there are fewer than `k`."""
    if len(scores) < k:
        return -np.inf
    if len(scores) >= _SAMPLED * _SAMPLE_STEP * k:
        # A sample's kth best rules most of them out, for a fraction of a partition's cost.
        least = kth_largest(scores[::_SAMPLE_STEP], k)
        return max(least, kth_largest(scores.take((scores > least).nonzero()[0]), k))
    scores = scores.copy()
    scores.partition(-k)
    return float(scores[-k])


def largest(scores: Array, k: int) -> Array:
    """The places of `k` largest scores, in no order."""
    if len(scores) <= k:
        return np.arange(len(scores))
    places = (scores >= kth_largest(scores, k)).nonzero()[0]
    return places.take(scores.take(places).argpartition(-k)[-k:])


def sum_by_row(parts: Sequence[Scored], size: int) -> Scored:
    """Adds up the numbers of each row, below `size`, and sorts the rows.

    Sums run in the parts' order, so their rounding doesn't depend on where a row is.
    """
    rows = np.concatenate([NO_ROWS, *(part.rows for part in parts)])
    if not len(rows):
        return NOTHING
    scores = np.concatenate([part.scores for part in parts])
    if len(rows) > size // 4:
        places, seen = rows.astype(np.intp), np.zeros(size, bool)
        seen[places] = True
        distinct = seen.nonzero()[0]
        return Scored(distinct.astype(rows.dtype), np.bincount(places, scores).take(distinct))
    order = rows.argsort(kind="stable")
    rows, scores = rows.take(order), scores.take(order)
    first = _edges(rows)[:-1]
    sums, repeats = scores[first], (~first).nonzero()[0]
    np.add.at(sums, repeats - np.arange(1, len(repeats) + 1), scores.take(repeats))
    return Scored(rows[first], sums)


def release_free_memory() -> None:
    """After bulk work. glibc would keep the scratch arrays, which are as large as the result."""
    pa.default_memory_pool().release_unused()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
