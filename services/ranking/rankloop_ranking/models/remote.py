"""Embedders and rerankers behind an endpoint in the style of TEI, Cohere or OpenAI."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Self, TypeVar

import msgspec
import numpy as np
from msgspec import Meta, Struct

from rankloop_ranking.models.caller import Caller
from rankloop_ranking.models.endpoint import Connection
from rankloop_ranking.models.interface import (
    Embedder,
    Embeddings,
    Pin,
    Purpose,
    Reranker,
    unit_length,
)
from rankloop_ranking.models.scores import Remember, ScoreCache
from rankloop_ranking.models.settings import EmbedderEndpoint, RerankerEndpoint

T = TypeVar("T")
Number = Annotated[float, Meta(ge=-1e9, le=1e9)]

REMOTE = "remote:"
LONGEST_TEXT = 65_536
# An endpoint's tokenizer isn't known. This guess is too high for most text, which is the safe side.
BYTES_A_TOKEN = 3


class _TeiRank(Struct):
    index: int
    score: Number


class _CohereRank(Struct):
    index: int
    relevance_score: Annotated[float, Meta(ge=0, le=1)]


class _CohereRanks(Struct):
    results: list[_CohereRank]


class _CohereVectors(Struct):
    rows: list[list[Number]] = msgspec.field(name="float")


class _CohereEmbeddings(Struct):
    embeddings: _CohereVectors


class _OpenAIVector(Struct):
    index: int
    embedding: list[Number]


class _OpenAIUsage(Struct):
    prompt_tokens: Annotated[int, Meta(ge=0, lt=2**24)] = 0


class _OpenAIEmbeddings(Struct):
    data: list[_OpenAIVector]
    usage: _OpenAIUsage | None = None


def remote_pin(name: str, *identity: object) -> Pin:
    """The URL is left out, so that a server can move."""
    return Pin(REMOTE + name, hashlib.sha256(msgspec.json.encode(identity)).hexdigest())


@dataclass(eq=False)
class RemoteReranker(Reranker):
    endpoint: RerankerEndpoint
    connection: Connection
    cache: ScoreCache

    def score(self, query: str, records: Sequence[str], caller: Caller) -> list[float]:
        def compute(missing: list[str], remember: Remember) -> None:
            def send(batch: Sequence[str]) -> None:
                texts = [text[:LONGEST_TEXT] for text in batch]
                logits = self._request(query[:LONGEST_TEXT], texts, caller)
                for record, logit in zip(batch, logits, strict=True):
                    remember(record, logit)

            self.connection.in_batches(send, missing, caller)

        return self.cache.scores(caller.tenant, self.digest, query, records, compute)

    def _request(self, query: str, texts: list[str], caller: Caller) -> list[float]:
        post = self.connection.post
        if self.endpoint.api == "tei":
            body = {"query": query, "texts": texts, "raw_scores": True, "truncate": True}
            logits = [(it.index, it.score) for it in post(body, list[_TeiRank], caller)]
        else:
            body = {"model": self.endpoint.model, "query": query, "documents": texts}
            results = post(body, _CohereRanks, caller).results
            logits = [(it.index, _logit(it.relevance_score)) for it in results]
        return _in_order(logits, len(texts), self.connection)


@dataclass(eq=False)
class RemoteEmbedder(Embedder):
    endpoint: EmbedderEndpoint
    connection: Connection

    @classmethod
    def probe(cls, endpoint: EmbedderEndpoint, connection: Connection, caller: Caller) -> Self:
        """Embed one word, to learn the vectors' size."""
        name, prompts = connection.name, (endpoint.query_prompt, endpoint.document_prompt)
        found = cls(name, Pin("", ""), 0, endpoint.token_limit, endpoint, connection)
        found.dimensions = found._request(["size"], "document", caller).vectors.shape[1]
        found.pin = remote_pin(name, endpoint.model, found.dimensions, prompts)
        return found

    def embed(self, texts: Sequence[str], purpose: Purpose, caller: Caller) -> Embeddings:
        parts = self.connection.in_batches(
            lambda batch: self._request(batch, purpose, caller), texts, caller
        )
        none = np.empty((0, self.dimensions), np.float32)
        vectors = np.concatenate([none, *(part.vectors for part in parts)])
        return Embeddings(unit_length(vectors), sum(part.tokens for part in parts))

    def count_tokens(self, document: str) -> int:
        return _estimate_tokens(self.endpoint.document_prompt + document)

    def _request(self, batch: Sequence[str], purpose: Purpose, caller: Caller) -> Embeddings:
        endpoint, post = self.endpoint, self.connection.post
        prompt = endpoint.query_prompt if purpose == "query" else endpoint.document_prompt
        # All three styles refuse an empty text.
        texts = [prompt + text[:LONGEST_TEXT] or " " for text in batch]
        tokens = sum(min(_estimate_tokens(text), self.token_limit) for text in texts)
        if endpoint.api == "tei":
            rows = post({"inputs": texts, "truncate": True}, list[list[Number]], caller)
        elif endpoint.api == "cohere":
            body = {
                "model": endpoint.model,
                "texts": texts,
                "input_type": f"search_{purpose}",
                "embedding_types": ["float"],
                "truncate": "END",
            }
            rows = post(body, _CohereEmbeddings, caller).embeddings.rows
        else:
            # This style refuses a text that is too long, where the others cut it.
            room = self.token_limit * BYTES_A_TOKEN
            texts = [text.encode()[:room].decode(errors="ignore") for text in texts]
            body = {"model": endpoint.model, "input": texts, "encoding_format": "float"}
            reply = post(body, _OpenAIEmbeddings, caller)
            indexed = [(it.index, it.embedding) for it in reply.data]
            rows = _in_order(indexed, len(texts), self.connection)
            tokens = (reply.usage and reply.usage.prompt_tokens) or tokens
        if len(rows) != len(texts) or not all(
            any(row) and len(row) == (self.dimensions or len(row)) for row in rows
        ):
            raise self.connection.nonsense("answered vectors of the wrong number or size")
        return Embeddings(np.array(rows, np.float32), tokens)


def _in_order(indexed: list[tuple[int, T]], count: int, connection: Connection) -> list[T]:
    values = dict(indexed)
    if len(indexed) != count or values.keys() != set(range(count)):
        raise connection.nonsense("did not answer once for each text")
    return [values[index] for index in range(count)]


def _logit(probability: float) -> float:
    inside = min(max(probability, 1e-15), 1 - 1e-15)
    return math.log(inside / (1 - inside))


def _estimate_tokens(text: str) -> int:
    return math.ceil(len(text.encode()) / BYTES_A_TOKEN)
