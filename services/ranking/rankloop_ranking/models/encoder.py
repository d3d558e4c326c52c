"""A model's files, loaded and ready to run: in int8 if that agrees with fp32 here, else in fp32."""

import logging
from pathlib import Path

import numpy as np

from rankloop_ranking.models import samples
from rankloop_ranking.models.architecture import read_architecture, read_recipe
from rankloop_ranking.models.graph import EncoderGraph
from rankloop_ranking.models.int8 import Channels
from rankloop_ranking.models.interface import Floats, Kind, Unloadable, unit_length
from rankloop_ranking.models.onnx_builder import Session
from rankloop_ranking.models.pooling import Pooler
from rankloop_ranking.models.tokens import TokenReader, Tokens
from rankloop_ranking.models.weights import Weights

log = logging.getLogger(__name__)

LEAST_COSINE = 0.995
# As a part of the logits' own spread over the samples.
MOST_LOGIT_ERROR = 0.05


class Encoder:
    def __init__(self, folder: Path, kind: Kind, *, exact: bool) -> None:
        self._kind = kind
        self._shape = shape = read_architecture(folder)
        self.recipe = recipe = read_recipe(folder, shape)
        weights = Weights(folder / "model.safetensors")
        self.reader = TokenReader(
            folder,
            texts=2 if kind == "reranker" else 1,
            limit=recipe.token_limit,
            lower_case=recipe.lower_case,
        )
        self._pool = Pooler(recipe)
        # Outside the graph, where the runtime would hold further copies of it.
        self._words = weights.table("embeddings.word_embeddings.weight")
        if self.reader.vocabulary_size > len(self._words):
            raise Unloadable("its tokenizer has more words than its weights")

        quantized = None if exact else self._quantize(weights)
        self.precision = "int8" if quantized else "fp32"
        self._session = quantized or EncoderGraph(shape, weights, kind).session()
        sample = self._check_outputs(self._session)
        if not np.isfinite(sample).all():
            raise Unloadable("its output isn't finite")
        self.dimensions = sample.shape[1]
        self.megabytes = (self._session.bytes + self._words.nbytes + self.reader.bytes) / 2**20
        log.info("Loaded the %s in %s, in %s", kind, folder, self.precision)

    def logit(self, tokens: Tokens) -> float:
        return self._run(self._session, tokens)[0].item()

    def vector(self, tokens: Tokens, prompt_tokens: int) -> Floats:
        """The pooled vector, leaving out that many tokens at the start."""
        return self._pool(self._run(self._session, tokens)[0][0], prompt_tokens)

    def _run(self, session: Session, tokens: Tokens) -> list[Floats]:
        first = self._shape.first_position
        types = np.array(tokens.types, np.int64)
        return session.run(
            {
                "words": self._words[tokens.ids][None],
                "types": np.minimum(types, self._shape.type_vocab_size - 1),
                "positions": np.arange(first, first + len(tokens.ids), dtype=np.int64),
            }
        )

    def _quantize(self, weights: Weights) -> Session | None:
        measured, expected = self._measure(weights)
        session = EncoderGraph(self._shape, weights, self._kind, measured).session()
        found = self._check_outputs(session)
        if self._kind == "reranker":
            agrees = np.sqrt(np.mean((found - expected) ** 2)) <= MOST_LOGIT_ERROR * expected.std()
        else:
            agrees = (unit_length(found) * unit_length(expected)).sum(axis=1).min() >= LEAST_COSINE
        return session if agrees else None

    def _measure(self, weights: Weights) -> tuple[list[Channels], Floats]:
        """From fp32 runs: how to narrow each product's input, and the right outputs."""
        session = EncoderGraph(self._shape, weights, self._kind).session(measuring=True)
        runs = [self._run(session, self._sample(*it))[1:] for it in samples.CALIBRATION]
        return [Channels.measure(it) for it in zip(*runs, strict=True)], self._check_outputs(
            session
        )

    def _check_outputs(self, session: Session) -> Floats:
        outputs = (self._run(session, self._sample(*it))[0][0] for it in samples.CHECK)
        return np.array([it[0] if self._kind == "reranker" else self._pool(it) for it in outputs])

    def _sample(self, query: str, passage: str) -> Tokens:
        texts = (query, passage) if self._kind == "reranker" else (passage,)
        return self.reader.join(*map(self.reader.ids, texts))
