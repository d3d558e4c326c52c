"""Building an ONNX graph of a BERT-like encoder that reads one unpadded sequence."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from onnx import NodeProto, TensorProto, helper, numpy_helper

from rankloop_ranking.models.architecture import Architecture
from rankloop_ranking.models.interface import Floats, Kind, Unloadable
from rankloop_ranking.models.weights import Weights

MICROSOFT = "com.microsoft"


def build_graph(shape: Architecture, weights: Weights, kind: Kind, *, int8: bool) -> bytes:
    """From `words`, `types` and `positions` to a reranker's logits or an embedder's states."""
    graph = _EncoderGraph(shape, weights)
    x = graph.embeddings()
    last = shape.num_hidden_layers - 1
    for layer in range(last):
        x = graph.layer(x, layer, int8=int8)
    if kind == "embedder":
        return graph.serialize(graph.layer(x, last, int8=int8))
    return graph.serialize(graph.classify(graph.layer(x, last, int8=False, first_only=True)))


class _EncoderGraph:
    def __init__(self, shape: Architecture, weights: Weights) -> None:
        self.shape, self.weights = shape, weights
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def const(self, value: ArrayLike, dtype: DTypeLike = np.float32) -> str:
        name = f"c{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.array(value, dtype, order="C"), name))
        return name

    def ints(self, *values: int) -> str:
        return self.const(values, np.int64)

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        name = f"n{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [name], **attributes))
        return name

    def serialize(self, output: str) -> bytes:
        info = helper.make_tensor_value_info
        inputs = [
            info("words", TensorProto.FLOAT16, [1, "length", self.shape.hidden_size]),
            info("types", TensorProto.INT64, ["length"]),
            info("positions", TensorProto.INT64, ["length"]),
        ]
        outputs = [info(output, TensorProto.FLOAT, None)]
        graph = helper.make_graph(self.nodes, "encoder", inputs, outputs, self.constants)
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid(MICROSOFT, 1)]
        return bytes(
            helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString()
        )

    def embeddings(self) -> str:
        def lookup(table: str, index: str) -> str:
            rows = self.weights[f"embeddings.{table}_embeddings.weight"]
            return self.op("Gather", self.const(rows), index)

        x = self.op(
            "Add", self.op("Cast", "words", to=TensorProto.FLOAT), lookup("token_type", "types")
        )
        return self.add_norm(x, lookup("position", "positions"), "embeddings.LayerNorm")

    def add_norm(self, x: str, residual: str, name: str) -> str:
        gain, bias = (self.const(self.weights[f"{name}.{part}"]) for part in ("weight", "bias"))
        total = self.op("Add", x, residual)
        return self.op("LayerNormalization", total, gain, bias, epsilon=self.shape.layer_norm_eps)

    def linear(self, x: str, w: Floats, b: Floats, int8: bool = False, size: str = "") -> str:
        op, const = self.op, self.const
        if not int8:
            return op("Add", op("MatMul", x, const(w)), const(b))
        scale = np.maximum(np.abs(w).max(0), 1e-8) / 127
        packed = const(np.round(w / scale), np.int8), const(scale)
        if not size:
            return op("DynamicQuantizeMatMul", x, *packed, "", const(b), domain=MICROSOFT)
        peak = op("Add", op("ReduceMax", size, self.ints(-1)), const(0.2))
        x = op("Mul", x, op("Reciprocal", peak))
        y = op("DynamicQuantizeMatMul", x, *packed, domain=MICROSOFT)
        return op("Add", op("Mul", y, peak), const(b))

    def layer(self, x: str, layer: int, *, int8: bool, first_only: bool = False) -> str:
        op, at = self.op, f"encoder.layer.{layer}."
        params = self.weights.linear
        qkv = [params(f"{at}attention.self.{name}") for name in ("query", "key", "value")]
        if first_only:
            first = op("Slice", x, self.ints(0), self.ints(1), self.ints(1))
            a, x = self.attend_from_first(x, first, *qkv), first
        else:
            parts = [self.linear(x, *it, int8) for it in qkv]
            a = op(
                "MultiHeadAttention",
                *parts,
                num_heads=self.shape.num_attention_heads,
                domain=MICROSOFT,
            )
        a = self.linear(a, *params(at + "attention.output.dense"), int8)
        x = self.add_norm(a, x, at + "attention.output.LayerNorm")
        y = self.linear(x, *params(at + "intermediate.dense"), int8, op("Abs", x) if int8 else "")
        act = {"gelu": "Gelu", "relu": "Relu"}.get(self.shape.hidden_act, "FastGelu")
        y = op(act, y, domain="" if act == "Relu" else MICROSOFT)
        y = self.linear(y, *params(at + "output.dense"), int8, y)
        return self.add_norm(y, x, at + "output.LayerNorm")

    def attend_from_first(self, x: str, first: str, *qkv: tuple[Floats, Floats]) -> str:
        op, const, ints = self.op, self.const, self.ints
        hidden, heads = self.shape.hidden_size, self.shape.num_attention_heads
        size = hidden // heads
        query, key, value = qkv
        q = self.linear(first, query[0] / size**0.5, query[1] / size**0.5)
        q = op(
            "MatMul",
            op("Reshape", q, ints(-1, heads, 1, size)),
            const(key[0].T.reshape(heads, size, hidden)),
        )
        q = op("Transpose", op("Reshape", q, ints(-1, heads, hidden)), perm=[0, 2, 1])
        p = op("Softmax", op("Transpose", op("MatMul", x, q), perm=[0, 2, 1]), axis=-1)
        mixed = op("Reshape", op("MatMul", p, x), ints(-1, heads, 1, hidden))
        out = op("MatMul", mixed, const(value[0].reshape(hidden, heads, size).transpose(1, 0, 2)))
        return op("Add", op("Reshape", out, ints(-1, 1, hidden)), const(value[1]))

    def classify(self, first: str) -> str:
        for dense, out in (
            ("pooler.dense", "classifier"),
            ("classifier.dense", "classifier.out_proj"),
        ):
            if f"{out}.weight" in self.weights:
                y = self.op("Tanh", self.linear(first, *self.weights.linear(dense)))
                return self.linear(y, *self.weights.linear(out))
        raise Unloadable("it isn't a cross-encoder, since it has no classifier")
