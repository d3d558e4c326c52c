"""Groups vectors that point the same way into cells, by spherical k-means."""

import io
import math
from dataclasses import dataclass
from zlib import crc32

import numpy as np

from rankloop_ranking.index.memory.arrays import Array, found_in

_SAMPLE_PER_CELL = 48
_ROUNDS = 8
_BLOCK = 4096


@dataclass(frozen=True)
class Cells:
    """The centres, and the cell of each vector seen, which goes by a checksum of its code.

    So it holds for any replica, whatever its order of rows and whatever was written since. Two
    codes with one checksum put one vector in ten thousand, at a million, in a worse cell.
    """

    centres: Array
    checksums: Array
    numbers: Array
    # How many more vectors may be placed before the centres are learnt again.
    allowance: int

    @classmethod
    def learn(cls, codes: Array) -> "Cells":
        count = math.isqrt(len(codes))
        random = np.random.default_rng(0)
        chosen = random.choice(len(codes), min(len(codes), count * _SAMPLE_PER_CELL), replace=False)
        sample = _unit(codes.take(chosen, axis=0))
        centres = sample[:count]
        for _ in range(_ROUNDS):
            nearest = _nearest(centres, sample)
            sums = np.stack([np.bincount(nearest, column, count) for column in sample.T], axis=1)
            empty = ~sums.any(axis=1)
            sums[empty] = sample[random.choice(len(sample), empty.sum())]
            centres = _unit(sums)
        return cls(centres, np.empty(0, np.uint32), np.empty(0, np.uint16), 2 * len(codes))

    def place(self, codes: Array) -> tuple["Cells", Array]:
        """These cells as they know just these codes, and each code's cell."""
        checksums = np.fromiter(map(crc32, codes), np.uint32, len(codes))
        distinct, firsts, inverse = np.unique(checksums, return_index=True, return_inverse=True)
        numbers, unseen = np.zeros(len(distinct), np.uint16), np.ones(len(distinct), bool)
        here, there = found_in(self.checksums, distinct)
        numbers[there], unseen[there] = self.numbers[here], False
        numbers[unseen] = _nearest(self.centres, codes, firsts[unseen])
        allowance = self.allowance - int(unseen.sum())
        return Cells(self.centres, distinct, numbers, allowance), numbers.take(inverse)

    @property
    def nbytes(self) -> int:
        return self.centres.nbytes + self.checksums.nbytes + self.numbers.nbytes

    def to_bytes(self) -> bytes:
        file = io.BytesIO()
        np.savez(file, **vars(self))
        return file.getvalue()

    @classmethod
    def from_bytes(cls, saved: bytes) -> "Cells":
        with np.load(io.BytesIO(saved)) as parts:
            return cls(
                parts["centres"], parts["checksums"], parts["numbers"], int(parts["allowance"])
            )


def _unit(vectors: Array) -> Array:
    floats = vectors.astype(np.float32)
    floats /= np.linalg.norm(floats, axis=1, keepdims=True).clip(min=1e-6)
    return floats


def _nearest(centres: Array, vectors: Array, chosen: Array | None = None) -> Array:
    chosen = np.arange(len(vectors)) if chosen is None else chosen
    nearest = np.empty(len(chosen), np.intp)
    for start in range(0, len(chosen), _BLOCK):
        block = vectors.take(chosen[start : start + _BLOCK], axis=0).astype(np.float32, copy=False)
        nearest[start : start + _BLOCK] = (block @ centres.T).argmax(axis=1)
    return nearest
