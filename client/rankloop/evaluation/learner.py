"""Learns a blend from picks, by logistic regression on pairs of results.

A pick is compared only with what its reviewer saw and passed over. A result below the shown list
could not have been picked, so counting it as worse would teach the order that was shown.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rankloop.evaluation.judgments import Judged
from rankloop.evaluation.searches import Candidate
from rankloop_common.blend import DEFAULT_BLEND, Blend

Floats = NDArray[np.float64]

# These are fixed, so no query that is reported on has a say in them. A pull is worth about that
# many queries. Eight signals overfit a hundred reviews, so those that the default lacks are held
# near 0 until the evidence is strong.
_PULL_ON_DEFAULT_SIGNALS = 1.0
_PULL_ON_OTHER_SIGNALS = 10.0
_PRIOR_SCALE = 0.25
"""A pick is a much less certain thing than the reranker's logit claims."""
_MAX_STEPS = 500


class Preference(NamedTuple):
    """One query's picks and what they were preferred to: a row of signals for each."""

    picked: Floats
    passed_over: Floats


def preference(
    judged: Judged, candidates: Sequence[Candidate], signals: Sequence[str]
) -> Preference | None:
    """None if the query teaches nothing. A document is its best-placed passage.

    A pair that was imported or written has no list behind it, and stands against all candidates.
    """
    rows: dict[str, list[float]] = {}
    for each in candidates:
        rows.setdefault(each.id, [each.signals.get(name, 0.0) for name in signals])
    picked = [each for each in rows if each in judged.gains]
    others = [each for each in rows if each not in judged.gains]
    passed_over = [each for each in others if each in judged.seen] or others
    if not picked or not passed_over:
        return None
    return Preference(*(np.array([rows[each] for each in ids]) for ids in (picked, passed_over)))


def learn(preferences: Sequence[Preference], signals: Sequence[str]) -> Blend:
    """The weights that best tell picks from the rest, shrunk towards the default blend.

    Each query has one vote, however many results were picked for it.
    """
    if not preferences:
        return DEFAULT_BLEND
    pairs = [(won[:, None] - lost).reshape(-1, len(signals)) for won, lost in preferences]
    votes = np.concatenate([np.full(len(each), 1 / len(each)) for each in pairs])
    variance = np.mean([np.vstack(each).var(axis=0) for each in preferences], axis=0)
    prior = _PRIOR_SCALE * np.array([DEFAULT_BLEND.weights.get(name, 0.0) for name in signals])
    pull = np.where(prior, _PULL_ON_DEFAULT_SIGNALS, _PULL_ON_OTHER_SIGNALS)
    # By variance, so that a signal's unit doesn't matter. One that never varies keeps its prior.
    weights = _fit(np.vstack(pairs), votes, prior, pull * np.where(variance > 1e-12, variance, 1))
    # A score of 0.5 lies halfway between the average pick and the average other result.
    middle = np.mean([side.mean(axis=0) for each in preferences for side in each], axis=0)
    return Blend(dict(zip(signals, weights.tolist(), strict=True)), -float(middle @ weights))


def _fit(differences: Floats, votes: Floats, prior: Floats, pull: Floats) -> Floats:
    """Newton's method on a bound of the curvature (Böhning's), so that no step can overshoot."""
    inverse = np.linalg.inv((differences.T * votes) @ differences / 4 + np.diag(pull))
    weights = prior
    for _ in range(_MAX_STEPS):
        chance_of_wrong_order = (1 - np.tanh(differences @ weights / 2)) / 2
        step = inverse @ ((votes * chance_of_wrong_order) @ differences - pull * (weights - prior))
        weights = weights + step
        if np.abs(step).max() < 1e-6:
            break
    return weights
