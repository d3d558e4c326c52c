"""Matrix products in 8-bit integers.

A range is either fixed or one token's own, so sequences that share a product can't affect each
other.
"""

from functools import cache

import numpy as np

from rankloop_ranking.models import rounding
from rankloop_ranking.models.channels import Channels, Narrowed
from rankloop_ranking.models.interface import Floats
from rankloop_ranking.models.onnx_builder import Builder
from rankloop_ranking.models.rounding import Rounded
from rankloop_ranking.models.weights import Linear

MIDDLE = 128
# An activation's outputs are never below this, so they need few of the 256 steps under zero.
LOWEST_ACTIVATION = -0.17
STEPS_BELOW_ZERO = 24


def products_of_normalized(graph: Builder, x: Narrowed, *layers: Linear) -> list[str]:
    """`x @ matrix + bias` for each layer. A normalisation keeps `x` within a fixed range."""
    zero = graph.const(MIDDLE, np.uint8)
    steps = graph.op("QuantizeLinear", x.name, graph.const(1), zero)
    rounded = (_round(x.channels, layer) for layer in layers)
    return [_multiply(graph, steps, zero, matrix, graph.const(bias)) for matrix, bias in rounded]


def add_product_of_attended(graph: Builder, residual: Narrowed, x: Narrowed, layer: Linear) -> str:
    """A text that repeats itself takes attention far past any sample, so each token has a range."""
    op, const = graph.op, graph.const
    matrix, bias = _round(x.channels, layer)
    peak = op("ReduceMax", op("Abs", x.name), graph.ints(-1))
    step = op("Max", op("Mul", peak, const(1 / (255 - MIDDLE))), const(1e-6))
    return _add_by_token(graph, residual.restored(graph, bias), x.name, step, MIDDLE, matrix)


def add_product_of_activated(graph: Builder, residual: Narrowed, x: str, layer: Linear) -> str:
    """A few tokens' activations are huge, so each token has a range."""
    op, const = graph.op, graph.const
    matrix, bias = rounding.nearest(layer[0]), layer[1]
    step = op("Mul", op("ReduceMax", x, graph.ints(-1)), const(1 / (255 - STEPS_BELOW_ZERO)))
    step = op("Max", step, const(-LOWEST_ACTIVATION / STEPS_BELOW_ZERO))
    return _add_by_token(graph, residual.restored(graph, bias), x, step, STEPS_BELOW_ZERO, matrix)


def _round(channels: Channels, layer: Linear) -> tuple[Rounded, Floats]:
    """The bias makes up for what the rounding takes from the mean output."""
    matrix, bias = channels.widen(*layer)
    rounded = rounding.compensated(matrix, channels.covariance)
    return rounded, bias + channels.mean @ (matrix - rounded.steps * rounded.scale)


def _add_by_token(graph: Builder, to: str, x: str, step: str, zero_at: int, matrix: Rounded) -> str:
    op, zero = graph.op, graph.const(zero_at, np.uint8)
    zeros = op("Expand", zero, op("Shape", x, end=1))
    x = op("QuantizeLinear", x, op("Reshape", step, graph.ints(-1)), zeros, axis=0)
    return op("GatedAdd", to, _multiply(graph, x, zero, matrix), step)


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
