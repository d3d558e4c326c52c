"""Vectors rounded to one byte a dimension, and scans of them that bound each true score.

A vector's direction is `step * (code + residual)`. Knowing the longest residual, a product of two
codes gives a score that the true one can't exceed, so few vectors need an exact score.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import simsimd

from rankloop_ranking.index.memory.arrays import Array, Growing, Mask, Passing, Rows, spans

# Fetching scattered codes costs about this many times more than reading them in order.
_GATHER_COST = 5
_GATHER_BLOCK = 1024
_FLOAT_SLACK = 1e-4
_TINIEST = np.finfo(np.float32).smallest_subnormal


class Rounded(NamedTuple):
    """Some vectors' codes, with their steps and true lengths."""

    codes: Array
    steps: Array
    norms: Array
    longest_code: float
    longest_residual: float

    @classmethod
    def of(cls, vectors: Array) -> "Rounded":
        # Dividing by the peak first keeps huge and tiny values from overflowing.
        scaled = vectors / np.abs(vectors).max(axis=1, keepdims=True, initial=_TINIEST)
        scaled *= 127
        codes = np.rint(scaled)
        lengths = np.sqrt(np.vecdot(scaled, scaled))
        wide = vectors.astype(np.float64)
        norms = np.sqrt(np.asarray(simsimd.dot(wide, wide)).reshape(-1))
        scaled -= codes
        residual = math.sqrt(np.vecdot(scaled, scaled).max())
        steps = np.sign(lengths) / np.maximum(lengths, 1)  # Zero for a zero vector.
        return cls(codes.astype(np.int8), steps, norms, float(lengths.max()), residual)


class Codes:
    """One entry for each vector. The first `cell_starts[-1]` are grouped by cell."""

    def __init__(self, dimensions: int, room: int = 0) -> None:
        self.codes = Growing.empty(np.int8, dimensions, room=room)
        self.steps = Growing.empty(np.float32)
        self.norms = Growing.empty(np.float64)
        self.slots = Growing.empty(np.int32)
        self.rows = Growing.empty(np.int32)
        self._places = Growing.empty(np.int32)
        """The place of each row's entry, or -1."""
        self.longest_code = self.longest_residual = 0.0
        self.centres: Array = np.empty((0, dimensions), np.float32)
        self.cell_starts: Array = np.zeros(1, np.int64)

    def __len__(self) -> int:
        return len(self.rows.values)

    @property
    def nbytes(self) -> int:
        return sum(array.values.nbytes for array in (*self._arrays(), self._places))

    def extend(self, rounded: Rounded, slots: Array, rows: Rows) -> None:
        self._note(rounded, rows)
        for array, more in zip(self._arrays(), (*rounded[:3], slots, rows), strict=True):
            array.extend(more)

    def copy_from(self, other: "Codes", places: Array, new_rows: Rows | None = None) -> None:
        """Adds these entries of the other's, with their rows' new numbers if there are any."""
        rows = other.rows.values.take(places)
        rows = rows if new_rows is None else new_rows.take(rows)
        self._note(other, rows)
        for array, source in zip(self._arrays()[:-1], other._arrays(), strict=False):
            array.extend_from(source, places)
        self.rows.extend(rows)

    def places_of(self, mask: Mask) -> Array:
        """The entries of the rows in a mask, in order."""
        places = self._places.values
        places = places.take(mask[: len(places)].nonzero()[0])
        places.sort()
        return places[places.searchsorted(np.int32(0)) :].astype(np.intp)

    def is_within(self, passing: Passing) -> bool:
        """Whether all rows pass, and no entry is for a later one."""
        return passing.total == len(passing.mask) - 1 >= len(self._places.values)

    def _note(self, source: "Rounded | Codes", rows: Rows) -> None:
        """Called before the entries for these rows are added."""
        self.longest_code = max(self.longest_code, source.longest_code)
        self.longest_residual = max(self.longest_residual, source.longest_residual)
        self._places.pad(int(rows.max(initial=len(self._places.values) - 1)) + 1, -1)
        self._places.values[rows] = np.arange(len(self), len(self) + len(rows))

    def _arrays(self) -> tuple[Growing, ...]:
        # The rows come last, since a reader takes its size from them.
        return self.codes, self.steps, self.norms, self.slots, self.rows


class Bounds(NamedTuple):
    """Places among the codes, and for each a score that its own can't exceed."""

    places: Array
    scores: Array

    @classmethod
    def joined(cls, parts: Iterable["Bounds"]) -> "Bounds":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass
class Scan:
    """One query against the codes whose rows pass. None lets all of them in."""

    codes: Codes
    size: int
    query: Rounded
    passing: Passing | None
    cosine: bool

    def everything(self) -> Bounds:
        if self.passing and self.passing.total * _GATHER_COST < self.size:
            return self._gathered(self.codes.places_of(self.passing.mask))
        return self.ranges(np.array([0]), np.array([self.size]))

    def ranges(self, starts: Array, ends: Array) -> Bounds:
        codes = self.codes.codes.values
        whole = len(starts) == 1
        ranges = list(map(slice, starts.tolist(), ends.tolist()))

        def within(array: Growing) -> Array:
            values = array.values
            return values[ranges[0]] if whole else np.concatenate([values[r] for r in ranges])

        if self.passing is None:
            products = self._products(codes[part] for part in ranges)
            norms = None if self.cosine else within(self.codes.norms)
            scores = self._bounds(products, within(self.codes.steps), norms)
            return Bounds(spans(starts, ends - starts), scores)
        rows = within(self.codes.rows)
        kept = self.passing.mask.take(rows, mode="clip").nonzero()[0]
        places = kept + starts[0] if whole else spans(starts, ends - starts).take(kept)
        if len(places) * _GATHER_COST < len(rows):
            return self._gathered(places)
        return self._at(places, self._products(codes[part] for part in ranges).take(kept))

    def _gathered(self, places: Array) -> Bounds:
        codes = self.codes.codes.values
        blocks = (places[at : at + _GATHER_BLOCK] for at in range(0, len(places), _GATHER_BLOCK))
        return self._at(places, self._products(codes.take(block, axis=0) for block in blocks))

    def _at(self, places: Array, products: Array) -> Bounds:
        norms = None if self.cosine else self.codes.norms.values.take(places)
        return Bounds(places, self._bounds(products, self.codes.steps.values.take(places), norms))

    def _products(self, blocks: Iterable[Array]) -> Array:
        found = [products_with(self.query.codes, block) for block in blocks if len(block)]
        return found[0] if len(found) == 1 else np.concatenate([np.empty(0), *found])

    def _bounds(self, products: Array, steps: Array, norms: Array | None) -> Array:
        codes, query = self.codes, self.query
        # By Cauchy and Schwarz, the most that the two residuals can add to a product of codes.
        products += (
            codes.longest_residual * (query.longest_code + query.longest_residual)
            + codes.longest_code * query.longest_residual
            + codes.longest_code * query.longest_code * _FLOAT_SLACK
        )
        products *= steps
        if norms is None:
            products *= query.steps[0]
        else:
            products *= norms
            products *= query.steps[0] * query.norms[0]
        return products


def products_with(query: Array, vectors: Array) -> Array:
    """The dot products of one row with many. Unlike BLAS's, they don't depend on a row's place."""
    # Never pass `out`: simsimd then drops a reference to None, which in time aborts Python 3.11.
    return np.asarray(simsimd.cdist(query, vectors, "dot")).reshape(-1)
