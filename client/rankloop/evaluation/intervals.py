"""A mean over queries, with how far another sample of queries could move it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_BATCHES, _BATCH = 40, 50
"""2,000 resamples, of which few are in memory at once."""


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float

    def show(self, sign: str = "") -> str:
        """With the `sign` `+` for a difference."""
        return f"{self.mean:{sign}.3f} ({self.low:{sign}.3f} to {self.high:{sign}.3f})"


def estimate(values: Sequence[float], groups: Sequence[str], confidence: float = 0.95) -> Estimate:
    """The mean and its bootstrap interval. The same input always gives the same one.

    Values of one group are drawn together, so repeating a query doesn't narrow the interval.
    """
    _, members = np.unique(np.array(groups, object), return_inverse=True)
    sums, sizes = np.bincount(members, values), np.bincount(members)
    random = np.random.default_rng(0)
    draws = (random.integers(len(sums), size=(_BATCH, len(sums))) for _ in range(_BATCHES))
    means = [sums[drawn].sum(axis=1) / sizes[drawn].sum(axis=1) for drawn in draws]
    low, high = np.quantile(means, [(1 - confidence) / 2, (1 + confidence) / 2])
    return Estimate(float(sums.sum() / sizes.sum()), float(low), float(high))


def estimate_gain(
    before: Sequence[float], after: Sequence[float], groups: Sequence[str]
) -> Estimate:
    """With a 90% interval, so that the gain is above its lower end with 95% confidence.

    It is paired by query, which takes the queries' own difficulty out of it.
    """
    return estimate([new - old for old, new in zip(before, after, strict=True)], groups, 0.9)
