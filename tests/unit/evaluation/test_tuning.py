"""The learner and its test, on made-up signals whose true mix is known."""

import math
from dataclasses import replace

import numpy as np
import pytest

from rankloop.evaluation import tuning
from rankloop.evaluation.judgments import Judged
from rankloop.evaluation.learner import learn, preference
from rankloop.evaluation.searches import Candidate, order
from rankloop.evaluation.tuning import Observed, deal, tune
from rankloop_common.blend import DEFAULT_BLEND, LOG_FUSED_RANK, LOGIT, Blend

COSINE = "semantic:embedding:score"
SIGNALS = [LOGIT, LOG_FUSED_RANK, COSINE]
EQUAL, TEXT_ONLY = (1, 1), (1, 0)


def reviewed(count, truth, noise=0.3, shown=20, seed=0):
    """Each query's reviewer keeps those of the shown results that are among the 3 truly best."""
    chance = np.random.default_rng(seed)
    observed = []
    for number in range(count):
        rows = {
            str(rank): dict(
                zip(SIGNALS, (2 * chance.normal(), math.log(rank), chance.normal()), strict=True)
            )
            for rank in range(1, 31)
        }
        served = sorted(rows, key=lambda each: -DEFAULT_BLEND.mix(rows[each]))
        best = sorted(rows, key=lambda each: noise * chance.normal() - truth.mix(rows[each]))[:3]
        if kept := {each: 1 for each in best if each in served[:shown]}:
            judged = Judged(f"query {number}", kept, frozenset(served[:shown]))
            candidates = [Candidate(each, each, rows[each]) for each in served]
            observed.append(Observed(judged, candidates, {EQUAL: 0.5, TEXT_ONLY: 0.5}))
    return observed


def learnt_from(observed):
    found = (preference(each.judged, each.candidates, SIGNALS) for each in observed)
    return learn([*filter(None, found)], SIGNALS)


def test_a_real_gain_is_found():
    found = tune(reviewed(60, Blend({COSINE: 1, LOGIT: 0.1})))
    assert found.helps
    assert found.held_out["after"].mean > found.held_out["before"].mean + 0.2
    assert found.blend.weights[COSINE] > 3 * found.blend.weights[LOGIT] > 0


@pytest.mark.parametrize("truth", [Blend({}), DEFAULT_BLEND], ids=["random", "the default"])
def test_reviews_with_nothing_to_teach_are_seldom_taken_for_a_gain(truth):
    trials = [tune(reviewed(24, truth, noise=2, seed=seed)) for seed in range(20)]
    # The test is meant to be wrong 1 time in 20.
    assert sum(each.helps for each in trials) <= 2


def test_no_blend_is_scored_on_a_spelling_of_a_query_that_it_learnt_from(monkeypatch):
    observed = reviewed(30, Blend({COSINE: 1}))
    observed += [
        each._replace(judged=replace(each.judged, query=each.judged.query.replace(" ", "-")))
        for each in observed
    ]
    taught, scored = {}, []

    def remember(preferences, signals):
        blend = learn(preferences, signals)
        taught[id(blend)] = {row[0] for each in preferences for row in each.picked}
        return blend

    def check(candidates, blend):
        if id(blend) in taught:
            scored.append(taught[id(blend)].isdisjoint(c.signals[LOGIT] for c in candidates))
        return order(candidates, blend)

    monkeypatch.setattr(tuning, "learn", remember)
    monkeypatch.setattr(tuning, "order", check)
    tune(observed)
    assert scored == [True] * len(observed)


def test_rrf_weights_that_suit_one_query_get_no_credit_from_it():
    first, *others = reviewed(30, DEFAULT_BLEND)
    found = tune([first._replace(fused={EQUAL: 0, TEXT_ONLY: 1}), *others])
    assert found.rrf_weights == TEXT_ONLY
    assert found.rrf_gain == (0, 0, 0)


def test_the_folds_do_not_depend_on_the_order_of_the_reviews():
    groups = [f"query{number % 25}" for number in range(60)]
    assert deal(groups[::-1]) == deal(groups)[::-1]
    assert set(deal(groups)) == set(range(tuning.FOLDS))


def test_results_that_nobody_saw_do_not_teach_the_order_that_was_shown():
    observed = reviewed(300, Blend({COSINE: 1}), shown=10)
    blind = [each._replace(judged=replace(each.judged, seen=frozenset())) for each in observed]

    def lean(blend):
        return abs(blend.weights[LOGIT] / blend.weights[COSINE])

    assert lean(learnt_from(observed)) < 0.05 < 0.2 < lean(learnt_from(blind))


def test_a_signal_that_the_default_lacks_needs_more_than_a_few_reviews():
    truth = Blend({COSINE: 1})
    few, many = (learnt_from(reviewed(count, truth)).weights[COSINE] for count in (3, 100))
    assert 0 < few < 0.3 < 1 < many


def test_signals_that_never_vary_leave_the_default_mix():
    same = dict.fromkeys(SIGNALS, 0.1)
    candidates = [Candidate(each, each, same) for each in "abc"]
    blend = learn([preference(Judged("q", {"a": 1}), candidates, SIGNALS)], SIGNALS)
    assert blend.weights[LOGIT] == -blend.weights[LOG_FUSED_RANK] > blend.weights[COSINE] == 0


def test_queries_that_find_nothing_give_no_gain():
    empty = [Observed(Judged(f"query {n}", {"a": 1}), [], {EQUAL: 0}) for n in range(20)]
    assert not tune(empty).helps
