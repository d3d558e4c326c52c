"""Scores each step of a collection's search, and sums a ranking up over its queries."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from rankloop.evaluation.intervals import Estimate, estimate
from rankloop.evaluation.judgments import Judged
from rankloop.evaluation.metrics import METRICS, measure
from rankloop.evaluation.searches import RERANKER_ALONE, Ranking, Searches, order
from rankloop.evaluation.spellings import group_spellings


@dataclass(frozen=True)
class Scores:
    metrics: dict[str, Estimate]
    latency_ms: dict[str, float] | None
    """`p50` and `p95`, of a ranking that was asked for and not just read."""


def rank_steps(searches: Searches, query: str, rerank: bool = True) -> dict[str, Ranking]:
    """The text, semantic, fused, reranked and blended lists.

    The last two come from one call and share its time. They are the same work, and a second call
    would only time the service's cache of scores.
    """
    rankings = {kind: searches.alone(query, kind) for kind in searches.keys}
    rankings["fused"] = searches.fused(query)
    if rerank:
        candidates, seconds = searches.blended(query)
        rankings["reranked"] = Ranking(order(candidates, RERANKER_ALONE), seconds)
        rankings["blended"] = Ranking([each.id for each in candidates], seconds)
    return rankings


def score(runs: Iterable[tuple[Judged, Mapping[str, Ranking]]]) -> dict[str, Scores]:
    """The scores of each named ranking, which every run must have."""
    queries = []
    measured: dict[str, list[dict[str, float]]] = defaultdict(list)
    seconds: dict[str, list[float]] = defaultdict(list)
    for judged, rankings in runs:
        queries.append(judged.query)
        for name, ranking in rankings.items():
            measured[name].append(measure(ranking.ids, judged.gains))
            if ranking.seconds is not None:
                seconds[name].append(ranking.seconds)
    groups = group_spellings(queries)
    return {
        name: Scores(
            {metric: estimate([row[metric] for row in rows], groups) for metric in METRICS},
            _latency(seconds[name]) if seconds[name] else None,
        )
        for name, rows in measured.items()
    }


def _latency(seconds: list[float]) -> dict[str, float]:
    return {
        f"p{share}": round(1000 * float(np.percentile(seconds, share)), 1) for share in (50, 95)
    }
