"""Matrix products in 8-bit integers, and what keeps them close to fp32."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple, Self

import numpy as np

from rankloop_ranking.models.interface import Floats
from rankloop_ranking.models.onnx_builder import Builder
from rankloop_ranking.models.weights import Linear

# An activation's outputs are never below this, so they need few of the 256 steps under zero.
LOWEST_ACTIVATION = -0.17
STEPS_BELOW_ZERO = 16
ORDINARY_CHANNELS = 0.9


class Channels(NamedTuple):
    """How a product's input is held: as `(value - shift) / scale`, channel by channel.

    All channels share one 8-bit range, and a few are ten times wider than the rest. Narrowing
    those leaves more steps for the others. It is folded into the weights on either side, and
    changes nothing in exact arithmetic.
    """

    scale: Floats
    shift: Floats

    @classmethod
    def plain(cls, count: int) -> Self:
        return cls(np.ones(count, np.float32), np.zeros(count, np.float32))

    @classmethod
    def measure(cls, samples: Sequence[Floats]) -> Self:
        rows = np.concatenate(samples, axis=1)[0]
        low, high = rows.min(axis=0), rows.max(axis=0)
        width = high - low + 1e-6
        scale = np.maximum(width / np.quantile(width, ORDINARY_CHANNELS), 1)
        return cls(scale, (low + high) / 2)

    def narrow(self, weight: Floats, bias: Floats) -> Linear:
        """The parameters of the layer before, changed to give the narrowed value."""
        return weight / self.scale, (bias - self.shift) / self.scale

    def widen(self, matrix: Floats, bias: Floats) -> Linear:
        """The parameters of the layer after, changed to take the narrowed value."""
        return matrix * self.scale[:, None], bias + np.einsum("i,ij", self.shift, matrix)


def product(graph: Builder, x: str, matrix: Floats, bias: Floats) -> str:
    """`x @ matrix + bias`, with one range for all of `x`."""
    return graph.op("DynamicQuantizeMatMul", x, *_quantize(graph, matrix), graph.const(bias))


def product_by_token(graph: Builder, x: str, matrix: Floats, bias: Floats) -> str:
    """The same for an activation's output, where a few tokens are huge: each gets its own range."""
    op, const = graph.op, graph.const
    step = op("Mul", op("ReduceMax", x, graph.ints(-1)), const(1 / (255 - STEPS_BELOW_ZERO)))
    step = op("Max", step, const(-LOWEST_ACTIVATION / STEPS_BELOW_ZERO))
    zero = const(STEPS_BELOW_ZERO, np.uint8)
    zeros = op("Expand", zero, op("Shape", x, start=1, end=2))
    x = op("QuantizeLinear", x, op("Reshape", step, graph.ints(-1)), zeros, axis=1)
    weights, scale, weights_zero = _quantize(graph, matrix)
    y = op("MatMulIntegerToFloat", x, weights, const(1), scale, zero, weights_zero)
    return op("Add", op("Mul", y, step), const(bias))


def _quantize(graph: Builder, matrix: Floats) -> tuple[str, str, str]:
    """The weights, a scale for each output, and the zero point if there is one."""
    scale = np.maximum(np.abs(matrix).max(axis=0), 1e-8) / 127
    steps = np.rint(matrix / scale)
    if signed_weights_saturate():
        return graph.const(steps + 128, np.uint8), graph.const(scale), graph.const(128, np.uint8)
    return graph.const(steps, np.int8), graph.const(scale), ""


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
