"""A model's files, loaded and ready to run: in int8 if that agrees with fp32 here, else in fp32."""

import itertools
import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

from rankloop_ranking.models import samples
from rankloop_ranking.models.architecture import read_architecture, read_recipe
from rankloop_ranking.models.channels import Channels
from rankloop_ranking.models.graph import EncoderGraph
from rankloop_ranking.models.interface import Floats, Kind, Unloadable, unit_length
from rankloop_ranking.models.onnx_builder import Session
from rankloop_ranking.models.packs import BYTES_A_TOKEN, pack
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
        self._checks = [self._join(pair) for pair in samples.check(self.reader)]

        quantized = None if exact else self._quantize(weights)
        self.precision = "int8" if quantized else "fp32"
        self._session = quantized or EncoderGraph(shape, weights, kind).session()
        self.dimensions = self._check_outputs(self._session).shape[1]
        self.megabytes = (self._session.bytes + self._words.nbytes + self.reader.bytes) / 2**20
        log.info("Loaded the %s in %s, in %s", kind, folder, self.precision)

    def logits(self, sequences: Sequence[Tokens]) -> list[float]:
        return [float(it) for it in self._outputs(self._session, sequences)[:, 0]]

    def vectors(self, sequences: Sequence[Tokens], prompt_tokens: int) -> Floats:
        """The pooled vectors, leaving out that many tokens at the start of each sequence."""
        return self._outputs(self._session, sequences, prompt_tokens)

    def _outputs(self, session: Session, sequences: Sequence[Tokens], skip: int = 0) -> Floats:
        """A row for each sequence."""
        rows: Floats = self._run(session, sequences)[0]
        if self._kind == "reranker":
            return rows
        ends = itertools.accumulate((len(it.ids) for it in sequences), initial=0)
        return np.array([self._pool(rows[a:b], skip) for a, b in itertools.pairwise(ends)])

    def _run(self, session: Session, sequences: Sequence[Tokens]) -> list[Floats]:
        lengths = [len(it.ids) for it in sequences]
        types = np.concatenate([it.types for it in sequences])
        positions = np.concatenate([np.arange(length) for length in lengths])
        return session.run(
            {
                "words": self._words[np.concatenate([it.ids for it in sequences])],
                "types": np.minimum(types, self._shape.type_vocab_size - 1),
                "positions": positions + self._shape.first_position,
                "lengths": np.array(lengths),
            }
        )

    def _quantize(self, weights: Weights) -> Session | None:
        # On busy cores numpy's threads would wait for each other, and take ten times as long.
        with threadpool_limits(1, "blas"):
            measured, expected = self._measure(weights)
            session = EncoderGraph(self._shape, weights, self._kind, measured).session()
        found = self._outputs(session, self._checks)
        if self._kind == "reranker":
            agrees = np.sqrt(np.mean((found - expected) ** 2)) <= MOST_LOGIT_ERROR * expected.std()
        else:
            agrees = (unit_length(found) * unit_length(expected)).sum(axis=1).min() >= LEAST_COSINE
        return session if agrees else None

    def _measure(self, weights: Weights) -> tuple[list[Channels], Floats]:
        """From fp32 runs: how to narrow each product's input, and the right outputs."""
        session = EncoderGraph(self._shape, weights, self._kind).session(measuring=True)
        expected = self._check_outputs(session)
        sequences = [self._join(pair) for pair in samples.calibration(self.reader)]
        packs = pack([len(it.ids) * BYTES_A_TOKEN for it in sequences], threads=1)
        outputs = (self._run(session, [sequences[it] for it in indexes])[1:] for indexes in packs)
        runs = [[it.astype(np.float16) for it in values] for values in outputs]
        rows = (np.concatenate(it, dtype=np.float32) for it in zip(*runs, strict=True))
        return list(map(Channels.covering, rows)), expected

    def _check_outputs(self, session: Session) -> Floats:
        outputs = self._outputs(session, self._checks)
        if not np.isfinite(outputs).all():
            raise Unloadable("its output isn't finite")
        return outputs

    def _join(self, pair: samples.Pair) -> Tokens:
        """An embedder reads only the passage."""
        return self.reader.join(*(pair if self._kind == "reranker" else pair[1:]))
