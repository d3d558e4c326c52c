"""Embedders and rerankers that run on this machine's cores, a text to a step."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from rankloop_ranking.models.caller import Caller
from rankloop_ranking.models.interface import Embedder, Embeddings, Purpose, Reranker, unit_length
from rankloop_ranking.models.scores import Remember, ScoreCache
from rankloop_ranking.models.workers import Workers

if TYPE_CHECKING:
    from rankloop_ranking.models.encoder import Encoder


@dataclass(eq=False)
class LocalEmbedder(Embedder):
    encoder: "Encoder"
    workers: Workers

    def embed(self, texts: Sequence[str], purpose: Purpose, caller: Caller) -> Embeddings:
        reader, recipe = self.encoder.reader, self.encoder.recipe
        prompt = recipe.query_prompt if purpose == "query" else recipe.document_prompt
        unpooled = 0
        if prompt and not recipe.pool_prompt:
            unpooled = len(reader.join(reader.ids(prompt)).ids) - 1  # All but the closing token.
        vectors = np.empty((len(texts), self.dimensions), np.float32)

        def embed_one(index: int) -> int:
            tokens = reader.join(reader.ids(prompt + texts[index]))
            vectors[index] = self.encoder.vector(tokens, unpooled)
            return len(tokens.ids)

        counts = self.workers.map(embed_one, range(len(texts)), caller, lambda it: len(texts[it]))
        return Embeddings(unit_length(vectors), sum(counts))

    def count_tokens(self, document: str) -> int:
        return self.encoder.reader.count(self.encoder.recipe.document_prompt + document)


@dataclass(eq=False)
class LocalReranker(Reranker):
    encoder: "Encoder"
    workers: Workers
    cache: ScoreCache

    def score(self, query: str, records: Sequence[str], caller: Caller) -> list[float]:
        reader = self.encoder.reader

        def compute(missing: list[str], remember: Remember) -> None:
            query_ids = reader.ids(query)

            def score_one(record: str) -> None:
                remember(record, self.encoder.logit(reader.join(query_ids, reader.ids(record))))

            self.workers.map(score_one, missing, caller, len)

        return self.cache.scores(caller.tenant, self.digest, query, records, compute)
