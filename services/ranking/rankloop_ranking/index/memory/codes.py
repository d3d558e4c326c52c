"""Vectors rounded to one byte a dimension, and scans of them that bound each true score.

A vector's direction is `step * (code + residual)`. Knowing the longest residual, a product of two
codes gives a score that the true one can't exceed, so few vectors need an exact score.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import simsimd

from rankloop_ranking.index.memory.arrays import Array, Growing, Mask, Rows, spans

# Fetching scattered codes costs about this many times more than reading them in order.
GATHER_COST = 5
_GATHER_BLOCK = 1024
_FLOAT_SLACK = 1e-4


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
        peaks = np.abs(vectors).max(axis=1, keepdims=True)
        scaled = vectors / np.where(peaks > 0, peaks, 1)
        scaled *= 127
        codes = np.rint(scaled)
        lengths = _lengths(scaled)
        steps = np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 0)
        wide = vectors.astype(np.float64)
        norms = np.sqrt(np.asarray(simsimd.dot(wide, wide)).reshape(-1))
        scaled -= codes
        residual = float(_lengths(scaled).max())
        return cls(codes.astype(np.int8), steps, norms, float(lengths.max()), residual)


class Codes:
    """One entry for each vector. The first `cell_starts[-1]` are grouped by cell."""

    def __init__(self, dimensions: int) -> None:
        self.codes = Growing.empty(np.int8, dimensions)
        self.steps = Growing.empty(np.float32)
        self.norms = Growing.empty(np.float64)
        self.slots = Growing.empty(np.int32)
        self.rows = Growing.empty(np.int32)
        self.longest_code = self.longest_residual = 0.0
        self.last_row = -1
        self.centres: Array = np.empty((0, dimensions), np.float32)
        self.cell_starts: Array = np.zeros(1, np.int64)

    def __len__(self) -> int:
        return len(self.rows.values)

    @property
    def nbytes(self) -> int:
        return sum(array.values.nbytes for array in self._arrays())

    def extend(self, rounded: Rounded, slots: Array, rows: Rows) -> None:
        self._note(rounded.longest_code, rounded.longest_residual, int(rows[-1]))
        for array, more in zip(self._arrays(), (*rounded[:3], slots, rows), strict=True):
            array.extend(more)

    def copy_from(self, other: "Codes", places: Array) -> None:
        self._note(other.longest_code, other.longest_residual, other.last_row)
        for array, source in zip(self._arrays(), other._arrays(), strict=True):
            array.extend_from(source, places)

    def _note(self, code: float, residual: float, row: int) -> None:
        self.longest_code = max(self.longest_code, code)
        self.longest_residual = max(self.longest_residual, residual)
        self.last_row = max(self.last_row, row)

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
    """One query against the codes whose rows are in the mask. No mask lets all of them in."""

    codes: Codes
    size: int
    query: Rounded
    mask: Mask | None
    cosine: bool

    def everything(self) -> Bounds:
        return self.ranges(np.array([0]), np.array([self.size]))

    def ranges(self, starts: Array, ends: Array) -> Bounds:
        codes = self.codes.codes.values
        whole = len(starts) == 1
        ranges = list(map(slice, starts.tolist(), ends.tolist()))

        def within(array: Growing) -> Array:
            values = array.values
            return values[ranges[0]] if whole else np.concatenate([values[r] for r in ranges])

        if self.mask is None:
            products = self._products(codes[part] for part in ranges)
            norms = None if self.cosine else within(self.codes.norms)
            scores = self._bounds(products, within(self.codes.steps), norms)
            return Bounds(spans(starts, ends - starts), scores)
        rows = within(self.codes.rows)
        passing = self.mask.take(rows, mode="clip").nonzero()[0]
        places = passing + starts[0] if whole else spans(starts, ends - starts).take(passing)
        if len(places) * GATHER_COST < len(rows):
            blocks = range(0, len(places), _GATHER_BLOCK)
            products = self._products(
                codes.take(places[at : at + _GATHER_BLOCK], axis=0) for at in blocks
            )
        else:
            products = self._products(codes[part] for part in ranges).take(passing)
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


def _lengths(vectors: Array) -> Array:
    lengths: Array = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    return lengths
