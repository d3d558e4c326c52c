"""The metrics of one ranked list, as trec_eval defines them."""

import math
from collections.abc import Iterable, Mapping

NDCG = "ndcg@10"
METRICS = (NDCG, "mrr@10", "hit@1", "recall@50")

Gains = Mapping[str, float]
"""How relevant each judged id is. Only a gain above 0 makes it relevant."""


def measure(ranking: Iterable[str], gains: Gains) -> dict[str, float]:
    """Each metric, from 0 to 1. Something must be relevant.

    An id that is listed again, as a document is for each of its passages, counts once and takes
    no second place.
    """
    relevant = sorted((gain for gain in gains.values() if gain > 0), reverse=True)
    found = [max(gains.get(each, 0), 0) for each in dict.fromkeys(ranking)]
    ranks = [rank for rank, gain in enumerate(found[:50], 1) if gain]
    first = ranks[0] if ranks else math.inf
    values = (
        _discounted(found) / _discounted(relevant),
        1 / first if first <= 10 else 0.0,
        float(first == 1),
        len(ranks) / len(relevant),
    )
    return dict(zip(METRICS, values, strict=True))


def ndcg(ranking: Iterable[str], gains: Gains) -> float:
    return measure(ranking, gains)[NDCG]


def _discounted(gains: list[float]) -> float:
    return sum(gain / math.log2(rank + 1) for rank, gain in enumerate(gains[:10], 1))
