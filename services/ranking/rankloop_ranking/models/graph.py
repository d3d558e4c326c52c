"""The graph of a BERT-like encoder that reads sequences end to end, with no padding or mask."""

from collections.abc import Sequence

import numpy as np
from onnx import TensorProto

from rankloop_ranking.models import int8, rounding
from rankloop_ranking.models.architecture import Architecture
from rankloop_ranking.models.channels import Channels, Narrowed
from rankloop_ranking.models.interface import Floats, Kind, Unloadable
from rankloop_ranking.models.onnx_builder import Builder, Session
from rankloop_ranking.models.weights import Linear, Weights

# The faster attention kernel holds a score for every pair of tokens. The other works in blocks.
MOST_POSITIONS_AT_ONCE = 1024

# The two layers of a classifier, as BERT and as RoBERTa name them.
CLASSIFIERS = (("pooler.dense", "classifier"), ("classifier.dense", "classifier.out_proj"))


class EncoderGraph(Builder):
    """From `words` (their embeddings), `types`, `positions` and the sequences' `lengths`, to a
    reranker's logit for each sequence or to an embedder's state for each token.

    It is in fp32, unless it is given what was `measured` in an fp32 graph's runs.
    """

    def __init__(
        self,
        shape: Architecture,
        weights: Weights,
        kind: Kind,
        measured: Sequence[Channels] = (),
    ) -> None:
        super().__init__()
        self._shape, self._weights, self._measured = shape, weights, measured
        self._plain = Channels.plain(shape.hidden_size)
        self._narrowed: list[str] = []
        self._lengths = self.input("lengths", np.int64, "sequences")

        last = shape.num_hidden_layers - 1
        total, norm = self._embeddings(), "embeddings.LayerNorm"
        for layer in range(last if kind == "reranker" else last + 1):
            at = f"encoder.layer.{layer}."
            total, norm = self._layer(self._narrow_norm(total, norm), at), at + "output.LayerNorm"
        self._output = self._norm(total, norm, self._plain)
        if kind == "reranker":
            self._output = self._classify(self._last_layer(self._output, f"encoder.layer.{last}."))

    def session(self, *, measuring: bool = False) -> Session:
        """While `measuring`, each value that int8 narrows follows the output."""
        return self.start([self._output, *(self._narrowed if measuring else [])])

    def _embeddings(self) -> str:
        words = self.input("words", np.float16, "length", self._shape.hidden_size)
        total = self.op("Cast", words, to=TensorProto.FLOAT)
        for table, index in ("token_type", "types"), ("position", "positions"):
            rows = self.const(self._weights[f"embeddings.{table}_embeddings.weight"])
            picked = self.op("Gather", rows, self.input(index, np.int64, "length"))
            total = self.op("Add", total, picked)
        return total

    def _layer(self, x: Narrowed, at: str) -> str:
        """A layer's output, before its last normalisation."""
        x = self._narrow_norm(self._attention(x, at), at + "attention.output.LayerNorm")
        return self._feed_forward(x, at)

    def _attention(self, x: Narrowed, at: str) -> str:
        query, key, value = self._attention_weights(at)
        mixed = self._next_channels()
        # Attention takes a weighted mean of the values, so narrowing them narrows its output.
        projected = self._products(x, query, key, mixed.narrow(*value))
        y = self.piecewise(self._attend, self._lengths, *projected)
        self._narrowed.append(y)
        layer = self._weights.linear(at + "attention.output.dense")
        if self._measured:
            return int8.add_product_of_attended(self, x, Narrowed(y, mixed), layer)
        return self.op("Add", _exact(self, y, *layer), x.name)

    def _feed_forward(self, x: Narrowed, at: str) -> str:
        before = self._weights.linear(at + "intermediate.dense")
        after = self._weights.linear(at + "output.dense")
        if self._measured:
            before, after = rounding.split_strong_neurons(before, after)
        y = self._activate(*self._products(x, before))
        if self._measured:
            return int8.add_product_of_activated(self, x, y, after)
        return self.op("Add", _exact(self, y, *after), x.name)

    def _products(self, x: Narrowed, *layers: Linear) -> list[str]:
        if self._measured:
            return int8.products_of_normalized(self, x, *layers)
        return [_exact(self, x.name, *layer) for layer in layers]

    def _attend(self, *projected: str) -> str:
        heads = self._shape.num_attention_heads
        if self._shape.max_position_embeddings > MOST_POSITIONS_AT_ONCE:
            return self.op("MultiHeadAttention", *projected, num_heads=heads, scale=1.0)
        return self.op("Attention", *projected, q_num_heads=heads, kv_num_heads=heads, scale=1.0)

    def _last_layer(self, x: str, at: str) -> str:
        """The state of each sequence's first token, which is all that a classifier reads."""
        op, linear = self.op, self._weights.linear
        starts = op("CumSum", self._lengths, self.const(0, np.int64), exclusive=1)
        first = op("Gather", x, starts)
        y = self.piecewise(lambda it: self._attend_from_first(it, at), self._lengths, x)
        y = _exact(self, y, *linear(at + "attention.output.dense"))
        first = self._norm(op("Add", y, first), at + "attention.output.LayerNorm", self._plain)
        y = self._activate(_exact(self, first, *linear(at + "intermediate.dense")))
        y = _exact(self, y, *linear(at + "output.dense"))
        return self._norm(op("Add", y, first), at + "output.LayerNorm", self._plain)

    def _attend_from_first(self, x: str, at: str) -> str:
        """Attention for one token, which projects no other: q.(Kx) = (K'q).x, the sum of p(Vx) is
        V times the sum of px, and the key's bias cancels in the softmax."""
        op, const, ints = self.op, self.const, self.ints
        hidden, heads = self._shape.hidden_size, self._shape.num_attention_heads
        query, (key, _), (value, value_bias) = self._attention_weights(at)
        first = op("Slice", x, ints(0), ints(1), ints(1))
        q = op("Reshape", _exact(self, first, *query), ints(heads, 1, -1))
        q = op("MatMul", q, const(key.T.reshape(heads, -1, hidden)))
        scores = op(
            "MatMul", op("Reshape", q, ints(1, heads, hidden)), op("Transpose", x, perm=[0, 2, 1])
        )
        mixed = op("Reshape", op("MatMul", op("Softmax", scores), x), ints(heads, 1, hidden))
        y = op("MatMul", mixed, const(value.reshape(hidden, heads, -1).transpose(1, 0, 2)))
        return op("Add", op("Reshape", y, ints(1, 1, hidden)), const(value_bias))

    def _classify(self, first: str) -> str:
        for dense, last in CLASSIFIERS:
            if f"{last}.weight" in self._weights:
                matrix, bias = self._weights.linear(last)
                if len(bias) > 2:
                    raise Unloadable(f"it is a classifier with {len(bias)} labels, not a reranker")
                if len(bias) == 2:  # Not relevant and relevant: the difference is the logit.
                    matrix, bias = np.diff(matrix), np.diff(bias)
                pooled = self.op("Tanh", _exact(self, first, *self._weights.linear(dense)))
                return _exact(self, pooled, matrix, bias)
        raise Unloadable("it has no classifier, so it isn't a cross-encoder")

    def _attention_weights(self, at: str) -> tuple[Linear, Linear, Linear]:
        """Query, key and value, with the scores' scale folded into the query."""
        query, key, value = (
            self._weights.linear(f"{at}attention.self.{name}") for name in ("query", "key", "value")
        )
        scale = np.float32(self._shape.hidden_size / self._shape.num_attention_heads) ** -0.5
        return (query[0] * scale, query[1] * scale), key, value

    def _activate(self, x: str) -> str:
        if self._shape.hidden_act == "relu":
            return self.op("Relu", x)
        return self.op(
            "Gelu", x, approximate="none" if self._shape.hidden_act == "gelu" else "tanh"
        )

    def _next_channels(self) -> Channels:
        return self._measured[len(self._narrowed)] if self._measured else self._plain

    def _narrow_norm(self, total: str, name: str) -> Narrowed:
        channels = self._next_channels()
        self._narrowed.append(self._norm(total, name, channels))
        return Narrowed(self._narrowed[-1], channels)

    def _norm(self, total: str, name: str, channels: Channels) -> str:
        parameters = channels.narrow(self._weights[f"{name}.weight"], self._weights[f"{name}.bias"])
        epsilon = self._shape.layer_norm_eps
        return self.op("LayerNormalization", total, *map(self.const, parameters), epsilon=epsilon)


def _exact(graph: Builder, x: str, matrix: Floats, bias: Floats) -> str:
    return graph.op("Add", graph.op("MatMul", x, graph.const(matrix)), graph.const(bias))
