"""Matrix products in 8-bit integers.

A range is either fixed or one token's own, so sequences that share a product can't affect each
other.
"""

from functools import cache

import numpy as np

from rankloop_ranking.models import rounding
from rankloop_ranking.models.channels import Channels
from rankloop_ranking.models.interface import Floats
from rankloop_ranking.models.onnx_builder import Builder
from rankloop_ranking.models.rounding import Rounded
from rankloop_ranking.models.weights import Linear

MIDDLE = 128
# An activation's outputs are never below this, so they need few of the 256 steps under zero.
LOWEST_ACTIVATION = -0.17
STEPS_BELOW_ZERO = 24


def products_of_normalized(
    graph: Builder, x: str, channels: Channels, *layers: Linear
) -> list[str]:
    """`x @ matrix + bias` for each layer. A normalisation keeps `x` within a fixed range."""
    zero = graph.const(MIDDLE, np.uint8)
    x = graph.op("QuantizeLinear", x, graph.const(1), zero)
    rounded = (_round(channels, *layer) for layer in layers)
    return [_multiply(graph, x, zero, matrix, graph.const(bias)) for matrix, bias in rounded]


def product_of_attended(graph: Builder, x: str, channels: Channels, layer: Linear) -> str:
    """A text that repeats itself takes attention far past any sample, so each token has a range."""
    op, const = graph.op, graph.const
    step = op("Mul", op("ReduceMax", op("Abs", x), graph.ints(-1)), const(1 / (255 - MIDDLE)))
    return _by_token(graph, x, op("Max", step, const(1e-6)), MIDDLE, *_round(channels, *layer))


def product_of_activated(graph: Builder, x: str, matrix: Floats, bias: Floats) -> str:
    """A few tokens' activations are huge, so each token has a range."""
    op, const = graph.op, graph.const
    step = op("Mul", op("ReduceMax", x, graph.ints(-1)), const(1 / (255 - STEPS_BELOW_ZERO)))
    step = op("Max", step, const(-LOWEST_ACTIVATION / STEPS_BELOW_ZERO))
    return _by_token(graph, x, step, STEPS_BELOW_ZERO, rounding.nearest(matrix), bias)


def _round(channels: Channels, matrix: Floats, bias: Floats) -> tuple[Rounded, Floats]:
    """The bias makes up for what the rounding takes from the mean output."""
    rounded = rounding.compensated(matrix, channels.covariance)
    return rounded, bias + channels.mean @ (matrix - rounded.steps * rounded.scale)


def _by_token(
    graph: Builder, x: str, step: str, zero_at: int, matrix: Rounded, bias: Floats
) -> str:
    op, zero = graph.op, graph.const(zero_at, np.uint8)
    zeros = op("Expand", zero, op("Shape", x, start=1, end=2))
    x = op("QuantizeLinear", x, op("Reshape", step, graph.ints(-1)), zeros, axis=1)
    return op("Add", op("Mul", _multiply(graph, x, zero, matrix), step), graph.const(bias))


def _multiply(graph: Builder, x: str, zero: str, matrix: Rounded, bias: str = "") -> str:
    const = graph.const
    if signed_weights_saturate():
        weights, weights_zero = const(matrix.steps + MIDDLE, np.uint8), const(MIDDLE, np.uint8)
    else:
        weights, weights_zero = const(matrix.steps, np.int8), ""
    scales = const(1), const(matrix.scale)
    return graph.op("MatMulIntegerToFloat", x, weights, *scales, zero, weights_zero, bias)


@cache
def signed_weights_saturate() -> bool:
    """Whether this processor adds pairs of products in 16 bits, as x86 without VNNI does.

    Unsigned weights take a slower kernel there, which is exact.
    """
    graph, size = Builder(), 64
    x = graph.input("x", np.uint8, size, size)
    sums = graph.op("MatMulInteger", x, graph.const(np.full((size, size), 127), np.int8))
    [found] = graph.start([sums]).run({x: np.full((size, size), 255, np.uint8)})
    return bool((found != size * 255 * 127).any())
