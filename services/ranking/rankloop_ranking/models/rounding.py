"""Rounding a layer's weights to 8 bits, in the ways that change its outputs least."""

from typing import NamedTuple

import numpy as np

from rankloop_ranking.models.interface import Floats
from rankloop_ranking.models.weights import Linear

MOST_STEPS = 127
# Part of the mean variance, added to each channel's so that the samples are not trusted too far.
DAMPING = 0.1
ROWS_AT_ONCE = 32
ADDED_NEURONS = 1 / 48


class Rounded(NamedTuple):
    """A matrix as `steps * scale`: whole numbers, and a scale for each output."""

    steps: Floats
    scale: Floats


def nearest(matrix: Floats) -> Rounded:
    scale = np.maximum(np.abs(matrix).max(axis=0), 1e-12) / MOST_STEPS
    return Rounded(np.rint(matrix / scale), scale)


def compensated(matrix: Floats, covariance: Floats) -> Rounded:
    """Each input's weights make up for the errors in those of the inputs that vary with it.

    This is GPTQ (arXiv:2210.17323). The inputs that vary most go first, with most left to help.
    """
    steps, scale = nearest(matrix)
    variances = covariance.diagonal()
    order = np.argsort(variances, kind="stable")
    damping = np.eye(len(order)) * (DAMPING * variances.mean() + 1e-6)
    factor = np.linalg.cholesky(covariance[np.ix_(order, order)] + damping)
    shares = (factor / factor.diagonal()).T.astype(np.float32)

    exact = matrix[order] / scale
    errors = np.zeros(exact.shape, np.float32)
    for end in range(len(order), 0, -ROWS_AT_ONCE):
        start = max(end - ROWS_AT_ONCE, 0)
        wanted = exact[start:end] + shares[start:end, end:] @ errors[end:]
        for row in reversed(range(start, end)):
            best = wanted[row - start] + np.einsum("i,ij", shares[row, row:end], errors[row:end])
            steps[order[row]] = rounded = np.rint(best).clip(-MOST_STEPS, MOST_STEPS)
            errors[row] = exact[row] - rounded
    return Rounded(steps, scale)


def split_strong_neurons(before: Linear, after: Linear) -> tuple[Linear, Linear]:
    """The same feed-forward pair, in which copies of a few neurons share their outgoing weights.

    Those weights would set each output's scale, and leave the others few steps.
    """
    matrix, bias = after
    relative = matrix / (matrix.std(axis=0) + 1e-12)
    strength = np.square(np.square(relative)).mean(axis=1) ** 0.25
    copies = np.ones(len(matrix), np.intp)
    for _ in range(round(len(matrix) * ADDED_NEURONS)):
        copies[(strength / copies).argmax()] += 1
    shared = np.divide(matrix, copies[:, None], dtype=np.float32).repeat(copies, axis=0)
    return (before[0].repeat(copies, axis=1), before[1].repeat(copies)), (shared, bias)
