"""Seeded objects and queries of any number, for the search benchmarks and their peer.

Vectors have length 1 and gather around overlapping topics, in far fewer dimensions than they
have, as embeddings do. Words follow Zipf's law. `bucket` is uniform over 0..9999, for filters.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

DIMENSIONS = 384
BATCH = 1000
TOP_K = 50
BUCKETS = 10_000
TEXT_FIELDS = ["title", "text"]
SCHEMA = {
    "type": "object",
    "properties": {
        "title": {"type": "string"},
        "text": {"type": "string"},
        "bucket": {"type": "integer"},
    },
}

Vectors = NDArray[np.float32]

_random = np.random.default_rng(0)
_TOPICS = _random.standard_normal((300, 64), np.float32)
_PROJECTION = _random.standard_normal((64, DIMENSIONS), np.float32)
_LETTERS = _random.choice(list("abcdefghiklmnoprstuvw"), (50_000, 9))
_WORDS = np.array(["".join(row[: 4 + n % 6]) for n, row in enumerate(_LETTERS)], object)


class Batch(NamedTuple):
    ids: list[str]
    data: list[dict[str, Any]]
    vectors: Vectors


class Query(NamedTuple):
    text: str
    vector: Vectors


def batches(count: int, seed: int = 1) -> Iterator[Batch]:
    for start in range(0, count, BATCH):
        random, size = np.random.default_rng([seed, start]), min(BATCH, count - start)
        columns = (
            _texts(random, size, 6),
            _texts(random, size, 50),
            random.integers(BUCKETS, size=size),
        )
        data = [
            {"title": title, "text": text, "bucket": int(bucket)}
            for title, text, bucket in zip(*columns, strict=True)
        ]
        yield Batch([str(start + n) for n in range(size)], data, _vectors(random, size))


def queries(count: int) -> list[Query]:
    random = np.random.default_rng(0)
    return list(map(Query, _texts(random, count, 5), _vectors(random, count)))


def true_neighbours(count: int, asked: list[Query], bounds: list[int]) -> dict[int, list[set[str]]]:
    """For each bound, each query's best ids among the objects whose `bucket` is below it."""
    matrix = np.stack([query.vector for query in asked])
    scores, buckets = np.empty((len(asked), count), np.float32), []
    for batch in batches(count):
        scores[:, len(buckets) : len(buckets) + BATCH] = matrix @ batch.vectors.T
        buckets += [data["bucket"] for data in batch.data]
    truth = {}
    for bound in bounds:
        passing = np.flatnonzero(np.array(buckets) < bound)
        cut = min(TOP_K, len(passing) - 1)
        best = (passing[np.argpartition(-row[passing], cut)[:TOP_K]] for row in scores)
        truth[bound] = [set(map(str, rows)) for rows in best]
    return truth


def recall(found: list[list[str]], truth: list[set[str]]) -> float:
    hits = sum(len(best.intersection(ids)) for ids, best in zip(found, truth, strict=True))
    return hits / sum(map(len, truth))


def _texts(random: np.random.Generator, count: int, length: int) -> list[str]:
    # The commonest ranks are left out: they would be stop words.
    ranks = (10 * (len(_WORDS) / 10) ** random.random((count, length))).astype(int) - 10
    return list(map(" ".join, _WORDS[ranks].tolist()))


def _vectors(random: np.random.Generator, count: int) -> Vectors:
    first, second = _TOPICS[(len(_TOPICS) * random.random((2, count)) ** 2).astype(int)]
    meaning = first + 0.5 * second + 0.8 * random.standard_normal(first.shape, np.float32)
    vectors = meaning @ _PROJECTION + 3 * random.standard_normal((count, DIMENSIONS), np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.asarray(vectors, np.float32)
