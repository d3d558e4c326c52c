"""Reciprocal rank fusion."""

import math
from collections import defaultdict
from collections.abc import Sequence

from rankloop_common.errors import InvalidArgument
from rankloop_ranking.index import Hits

RANK_OFFSET = 60


def check_weights(weights: Sequence[float], searches: int, where: str) -> Sequence[float]:
    if not weights:
        return [1.0] * searches
    if len(weights) != searches:
        raise InvalidArgument(f"{where}: give one for each of the {searches} searches, or none.")
    if not all(0 <= weight < math.inf for weight in weights) or not any(weights):
        raise InvalidArgument(f"{where}: must be finite, not negative, and not all zero.")
    return weights


def fuse(lists: Sequence[Hits], weights: Sequence[float]) -> Hits:
    terms = defaultdict(list)
    for hits, weight in zip(lists, weights, strict=True):
        for place, id in enumerate(hits.ids if weight else (), RANK_OFFSET + 1):
            terms[id].append(weight / place)
    # An exact sum is the same in any order, so equal ranks in different searches tie.
    return best_first({id: math.fsum(each) for id, each in terms.items()})


def best_first(scores: dict[str, float]) -> Hits:
    """Ties go by id."""
    ids = sorted(sorted(scores), key=scores.__getitem__, reverse=True)
    return Hits(ids, [scores[id] for id in ids])
