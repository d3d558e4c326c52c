"""Embedders and rerankers that run on this machine's cores, a pack of texts to a step."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from rankloop_ranking.models.caller import Caller
from rankloop_ranking.models.interface import Embedder, Embeddings, Purpose, Reranker, unit_length
from rankloop_ranking.models.packs import pack, size_of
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

        def embed_pack(indexes: list[int]) -> int:
            sequences = [reader.join(reader.ids(prompt + texts[it])) for it in indexes]
            vectors[indexes] = self.encoder.vectors(sequences, unpooled)
            return sum(len(it.ids) for it in sequences)

        sizes = [size_of(prompt + it, recipe.token_limit) for it in texts]
        counts = self.workers.map(embed_pack, pack(sizes, self.workers.count), caller, len)
        return Embeddings(unit_length(vectors), sum(counts))

    def count_tokens(self, document: str) -> int:
        return self.encoder.reader.count(self.encoder.recipe.document_prompt + document)


@dataclass(eq=False)
class LocalReranker(Reranker):
    encoder: "Encoder"
    workers: Workers
    cache: ScoreCache

    def score(self, query: str, records: Sequence[str], caller: Caller) -> list[float]:
        reader, limit = self.encoder.reader, self.encoder.recipe.token_limit

        def compute(missing: list[str], remember: Remember) -> None:
            query_ids = reader.ids(query)

            def score_pack(indexes: list[int]) -> None:
                sequences = [reader.join(query_ids, reader.ids(missing[it])) for it in indexes]
                for index, logit in zip(indexes, self.encoder.logits(sequences), strict=True):
                    remember(missing[index], logit)

            query_size = size_of(query, limit)
            sizes = [query_size + size_of(it, limit) for it in missing]
            self.workers.map(score_pack, pack(sizes, self.workers.count), caller, len)

        return self.cache.scores(caller.tenant, self.digest, query, records, compute)
