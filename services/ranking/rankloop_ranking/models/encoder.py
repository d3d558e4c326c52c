"""A model's files, loaded and ready to run on one sequence at a time."""

import os
from pathlib import Path

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import numpy as np
import onnxruntime as ort

from rankloop_ranking.models.architecture import read_architecture, read_recipe
from rankloop_ranking.models.graph import build_graph
from rankloop_ranking.models.interface import Floats, Kind
from rankloop_ranking.models.tokens import TokenReader, Tokens
from rankloop_ranking.models.weights import Weights


class Encoder:
    def __init__(self, folder: Path, kind: Kind, *, exact: bool) -> None:
        shape = read_architecture(folder)
        self.recipe = read_recipe(folder, shape)
        self.reader = TokenReader(
            folder,
            texts=2 if kind == "reranker" else 1,
            limit=self.recipe.token_limit,
            lower_case=self.recipe.lower_case,
        )
        weights = Weights(folder / "model.safetensors")
        self._words = weights.table("embeddings.word_embeddings.weight")
        self._positions = np.arange(shape.first_position, shape.max_position_embeddings)
        ort.disable_telemetry_events()
        options = ort.SessionOptions()
        options.intra_op_num_threads = 1
        graph = build_graph(shape, weights, kind, int8=not exact)
        self.megabytes = (len(graph) + self._words.nbytes) / 2**20
        self._session = ort.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        self.dimensions = shape.hidden_size

    def _run(self, tokens: Tokens) -> Floats:
        feed = {
            "words": self._words[tokens.ids][None],
            "types": np.array(tokens.types, np.int64),
            "positions": self._positions[: len(tokens.ids)],
        }
        return self._session.run(None, feed)[0][0]

    def logit(self, tokens: Tokens) -> float:
        return float(self._run(tokens)[0, 0])

    def vector(self, tokens: Tokens, prompt: str) -> Floats:
        return self._run(tokens).mean(0)
