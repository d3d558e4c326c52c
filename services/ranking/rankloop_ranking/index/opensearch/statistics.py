"""How many objects match a query, and how long a field is, as of one version of an index."""

import threading
import time
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from hashlib import blake2b
from typing import NamedTuple

import msgspec
from cachetools import LRUCache

from rankloop_ranking.index.opensearch import filters, text
from rankloop_ranking.index.opensearch.cluster import Json

# A mean length takes a pass over every object, and in a large collection it hardly moves.
LARGE_OBJECTS = 100_000
MEAN_SECONDS = 30
_SEARCHES_AT_ONCE = 256


class _Mean(NamedTuple):
    version: int
    good_until: float
    words: float


_lock = threading.Lock()
_counts = LRUCache[tuple[str, int, bytes], int](100_000)
_means = LRUCache[tuple[str, bytes], _Mean](10_000)


@dataclass(frozen=True)
class IndexStatistics:
    """`search_all` answers several search requests on the index."""

    index: str
    version: int
    search_all: Callable[[list[Json]], list[Json]]

    def counts(self, queries: Mapping[Hashable, Json]) -> Mapping[Hashable, int]:
        keys = {name: (self.index, self.version, _digest(query)) for name, query in queries.items()}
        with _lock:
            found = {name: _counts[key] for name, key in keys.items() if key in _counts}
        lacking = [name for name in queries if name not in found]
        for start in range(0, len(lacking), _SEARCHES_AT_ONCE):
            names = lacking[start : start + _SEARCHES_AT_ONCE]
            answers = self.search_all([counting(queries[name]) for name in names])
            with _lock:
                for name, answer in zip(names, answers, strict=True):
                    found[name] = _counts[keys[name]] = total(answer)
        return found

    def mean_length(self, path: str) -> float:
        key = self.index, _digest(path)
        with _lock:
            mean = _means.get(key)
        if not mean or (mean.version != self.version and mean.good_until < time.monotonic()):
            request = counting(filters.passing(None)) | {"aggs": {"words": text.total_length(path)}}
            [answer] = self.search_all([request])
            words, objects = answer["aggregations"]["words"]["value"], total(answer)
            good_until = time.monotonic() + MEAN_SECONDS if objects >= LARGE_OBJECTS else 0
            mean = _Mean(self.version, good_until, max(words, 1) / max(objects, 1))
            with _lock:
                _means[key] = mean
        return mean.words


def counting(query: Json) -> Json:
    """The request whose answer `total` reads."""
    return {"query": query, "size": 0, "track_total_hits": True}


def total(answer: Json) -> int:
    count: int = answer["hits"]["total"]["value"]
    return count


def _digest(value: object) -> bytes:
    return blake2b(msgspec.json.encode(value), digest_size=16).digest()
