"""Writing an ONNX graph as nested calls, and starting a session for it."""

import itertools
import os
from collections.abc import Callable, Sequence
from typing import Any

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import numpy as np
import onnxruntime  # type: ignore[import-untyped]
from numpy.typing import ArrayLike, DTypeLike, NDArray
from onnx import GraphProto, TensorProto, ValueInfoProto, helper, numpy_helper

from rankloop_ranking.models.interface import Floats

# ONNX Runtime's own operators, which the standard lacks.
RUNTIME_DOMAIN = "com.microsoft"
RUNTIME_OPERATORS = ("GatedAdd", "MatMulIntegerToFloat", "MultiHeadAttention")
# These fused kernels are slower than the separate ones that they replace.
SLOWER_FUSIONS = ["SkipLayerNormFusion", "BiasGeluFusion"]
ERRORS_ONLY = 3


class Session:
    """Runs on its caller's thread alone, so each worker keeps to one core. Threads may share it."""

    def __init__(self, model: bytes) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = ERRORS_ONLY
        # A memory plan would be kept for every length that was ever seen.
        options.enable_mem_pattern = False
        self.bytes = len(model)
        self._session = onnxruntime.InferenceSession(
            model, options, ["CPUExecutionProvider"], disabled_optimizers=SLOWER_FUSIONS
        )

    def run(self, inputs: dict[str, NDArray[Any]]) -> list[Floats]:
        outputs: list[Floats] = self._session.run(None, inputs)
        return outputs


class Builder:
    """Each method adds to the graph, and returns the name of the value that it made."""

    def __init__(self) -> None:
        opsets = [helper.make_opsetid("", 23), helper.make_opsetid(RUNTIME_DOMAIN, 1)]
        graph = helper.make_graph([], "encoder", [], [])
        self._model = helper.make_model(graph, opset_imports=opsets, ir_version=11)
        self._graph = self._model.graph
        self._names = (f"v{number}" for number in itertools.count())

    def input(self, name: str, dtype: DTypeLike, *shape: int | str) -> str:
        element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._graph.input.append(helper.make_tensor_value_info(name, element, shape))
        return name

    def const(self, value: ArrayLike, dtype: DTypeLike = np.float32) -> str:
        name = next(self._names)
        array = np.array(value, dtype, order="C")
        self._graph.initializer.append(numpy_helper.from_array(array, name))
        return name

    def ints(self, *values: int) -> str:
        return self.const(values, np.int64)

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        name = next(self._names)
        domain = RUNTIME_DOMAIN if kind in RUNTIME_OPERATORS else None
        self._graph.node.append(helper.make_node(kind, inputs, [name], domain=domain, **attributes))
        return name

    def piecewise(self, function: Callable[..., str], lengths: str, *values: str) -> str:
        """The function's joined results for the values' runs of rows, each as a batch of one."""
        op = self.op
        batches = [op("Unsqueeze", it, self.ints(0)) for it in values]

        def cut_and_join() -> str:
            pieces = [op("SplitToSequence", it, lengths, axis=1) for it in batches]
            results = op("SequenceMap", *pieces, body=self._subgraph(function, len(pieces)))
            return op("ConcatFromSequence", results, axis=1)

        # Cutting and joining copy everything, which a single run can do without.
        joined = op(
            "If",
            op("Equal", op("Size", lengths), self.const(1, np.int64)),
            then_branch=self._subgraph(lambda: function(*batches)),
            else_branch=self._subgraph(cut_and_join),
        )
        return op("Squeeze", joined, self.ints(0))

    def start(self, outputs: Sequence[str]) -> Session:
        self._graph.output.extend(ValueInfoProto(name=name) for name in outputs)
        return Session(self._model.SerializeToString())

    def _subgraph(self, function: Callable[..., str], input_count: int = 0) -> GraphProto:
        outer, self._graph = self._graph, helper.make_graph([], "part", [], [])
        inputs = [self.input(next(self._names), np.float32, 1, "", "") for _ in range(input_count)]
        output = helper.make_tensor_value_info(function(*inputs), TensorProto.FLOAT, None)
        self._graph.output.append(output)
        inner, self._graph = self._graph, outer
        return inner
