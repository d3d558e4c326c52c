"""Fitting each channel of a product's input to 8 bits, from the values that samples gave it."""

from typing import NamedTuple, Self

import numpy as np

from rankloop_ranking.models.interface import Floats
from rankloop_ranking.models.onnx_builder import Builder
from rankloop_ranking.models.weights import Linear

# Unseen text goes a little past the samples' range.
MARGIN = 1.2
# All but the widest channels share one scale. Finer steps for them would coarsen their weights.
ORDINARY_CHANNELS = 0.7


class Channels(NamedTuple):
    """How a product's input is held: as `(value - shift) / scale`, channel by channel.

    That narrows each to the 256 whole numbers around zero, though a few are ten times wider than
    the rest. It is folded into the weights on either side, and changes nothing in exact arithmetic.
    """

    scale: Floats
    shift: Floats
    mean: Floats
    """Of the narrowed value, as is the covariance."""

    covariance: Floats

    @classmethod
    def plain(cls, count: int) -> Self:
        zeros = np.zeros(count, np.float32)
        return cls(zeros + 1, zeros, zeros, np.eye(count, dtype=np.float32))

    @classmethod
    def covering(cls, rows: Floats) -> Self:
        low, high = rows.min(axis=0), rows.max(axis=0)
        width = np.maximum(high - low, np.quantile(high - low, ORDINARY_CHANNELS) + 1e-6)
        scale, shift, mean = width * MARGIN / 255, (low + high) / 2, rows.mean(axis=0)
        centered = (rows - mean) / scale
        return cls(scale, shift, (mean - shift) / scale, centered.T @ centered / len(rows))

    def narrow(self, weight: Floats, bias: Floats) -> Linear:
        """The parameters of the layer before, changed to give the narrowed value."""
        return weight / self.scale, (bias - self.shift) / self.scale

    def widen(self, matrix: Floats, bias: Floats) -> Linear:
        """The parameters of the layer after, changed to take the narrowed value."""
        return matrix * self.scale[:, None], bias + np.einsum("i,ij", self.shift, matrix)


class Narrowed(NamedTuple):
    """A value in the graph, and how it is held."""

    name: str
    channels: Channels

    def restored(self, graph: Builder, bias: Floats) -> str:
        """The true value plus a bias. Of the operators, only this scales and shifts in one pass."""
        scale, shift = self.channels.scale, self.channels.shift + bias
        parameters = scale, shift, np.zeros_like(scale), np.ones_like(scale)
        return graph.op("BatchNormalization", self.name, *map(graph.const, parameters), epsilon=0.0)
