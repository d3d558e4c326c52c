"""The arithmetic that searches share, on arrays long enough to take its shortcuts."""

import numpy as np
import pytest

from rankloop_ranking.index.memory.arrays import Scored, kth_largest, largest, sum_by_row

SIZE = 20_000
SCORES = {
    "random": np.random.default_rng(0).normal(size=SIZE),
    "few values": np.random.default_rng(1).integers(3, size=SIZE).astype(float),
    "equal": np.zeros(SIZE),
    "rising": np.arange(SIZE, dtype=float),
    "best in the sample": (np.arange(SIZE) % 16 == 0) * np.arange(SIZE, dtype=float),
    "worst in the sample": (np.arange(SIZE) % 16 > 0) * np.arange(SIZE, dtype=float),
}


@pytest.mark.parametrize("shape", SCORES)
@pytest.mark.parametrize("k", [1, 50, SIZE])
def test_the_largest_scores_are_those_of_a_full_sort(shape, k):
    scores = SCORES[shape]
    best = np.sort(scores)[-k:]
    assert kth_largest(scores, k) == best[0]
    assert np.array_equal(np.sort(scores[largest(scores, k)]), best)


@pytest.mark.parametrize("size", [100, SIZE], ids=["most rows", "few rows"])
def test_a_rows_numbers_are_added_in_the_order_of_the_parts(size):
    random = np.random.default_rng(2)
    parts = [Scored(np.int32(random.permutation(100)[:60]), random.random(60)) for _ in range(9)]
    sums = {}
    for part in parts:
        for row, score in zip(*part, strict=True):
            sums[row] = sums.get(row, 0.0) + score
    assert list(zip(*sum_by_row(parts, size), strict=True)) == sorted(sums.items())
