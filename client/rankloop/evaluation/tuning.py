"""Learns a blend, and measures it on queries that it did not learn from.

The queries are dealt into folds, with the spellings of one query in one fold. Each fold is scored
by a blend, and by RRF weights, that were chosen on the others alone. So every query is a test
once: one held-out third of a few hundred reviews is too small to tell a real gain from noise.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rankloop.evaluation.intervals import Estimate, estimate, estimate_gain
from rankloop.evaluation.judgments import Judged
from rankloop.evaluation.learner import learn, preference
from rankloop.evaluation.metrics import ndcg
from rankloop.evaluation.searches import RERANKER_ALONE, Candidate, Searches, order
from rankloop.evaluation.spellings import group_spellings
from rankloop.ids import digest
from rankloop_common.blend import Blend

MIN_QUERIES = 20
"""Distinct ones. With fewer, the interval of a gain can't be trusted."""
FOLDS = 10

RrfWeights = tuple[float, ...]
_RRF_WEIGHTS: tuple[RrfWeights, ...] = ((1, 1), (2, 1), (1, 2), (4, 1), (1, 4), (1, 0), (0, 1))
"""Text, then semantic. The first is the default, and the earlier one wins a tie."""


class Observed(NamedTuple):
    """What the service answered for one query."""

    judged: Judged
    candidates: list[Candidate]
    """In the order that is served."""
    fused: Mapping[RrfWeights, float]
    """The fused list's nDCG under each choice of weights, the default first."""


@dataclass(frozen=True)
class Tuning:
    held_out: dict[str, Estimate]
    """The nDCG of `fused`, `fused_tuned`, `reranked`, `before` and `after`."""
    gain: Estimate
    rrf_gain: Estimate
    blend: Blend
    """Learnt from all the queries, in the way that was measured."""
    rrf_weights: RrfWeights

    @property
    def helps(self) -> bool:
        return self.gain.low > 0


def count_distinct(queries: Sequence[Judged]) -> int:
    return len(set(group_spellings([each.query for each in queries])))


def observe(searches: Searches, judged: Judged) -> Observed:
    choices = _RRF_WEIGHTS if len(searches.keys) > 1 else ((1,),)
    fused = {each: ndcg(searches.fused(judged.query, each).ids, judged.gains) for each in choices}
    return Observed(judged, searches.blended(judged.query)[0], fused)


def deal(groups: Sequence[str]) -> list[int]:
    """Each query's fold. It goes by a hash, so running again can't draw a luckier split."""
    folds = {group: n % FOLDS for n, group in enumerate(sorted(set(groups), key=digest))}
    return [folds[group] for group in groups]


def tune(observed: Sequence[Observed]) -> Tuning:
    signals = sorted({name for each in observed for one in each.candidates for name in one.signals})
    preferences = [preference(each.judged, each.candidates, signals) for each in observed]
    groups = group_spellings([each.judged.query for each in observed])
    folds = deal(groups)

    def choose(without: int | None) -> tuple[Blend, RrfWeights]:
        places = [place for place, fold in enumerate(folds) if fold != without]
        blend = learn([found for place in places if (found := preferences[place])], signals)
        weights = max(observed[0].fused, key=lambda w: sum(observed[p].fused[w] for p in places))
        return blend, weights

    chosen = {fold: choose(fold) for fold in set(folds)}
    rows = [_score(each, *chosen[fold]) for each, fold in zip(observed, folds, strict=True)]
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    return Tuning(
        {name: estimate(values, groups) for name, values in columns.items()},
        estimate_gain(columns["before"], columns["after"], groups),
        estimate_gain(columns["fused"], columns["fused_tuned"], groups),
        *choose(None),
    )


def _score(observed: Observed, blend: Blend, weights: RrfWeights) -> dict[str, float]:
    judged, candidates, fused = observed
    return {
        "fused": next(iter(fused.values())),
        "fused_tuned": fused[weights],
        "reranked": ndcg(order(candidates, RERANKER_ALONE), judged.gains),
        "before": ndcg((each.id for each in candidates), judged.gains),
        "after": ndcg(order(candidates, blend), judged.gains),
    }
