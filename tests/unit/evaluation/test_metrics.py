"""The metrics against ir-measures, and their intervals."""

import random

import ir_measures
import pytest
from ir_measures import RR, R, Success, nDCG

from rankloop.evaluation.intervals import estimate, estimate_gain
from rankloop.evaluation.metrics import measure

THEIRS = {nDCG @ 10: "ndcg@10", RR @ 10: "mrr@10", Success @ 1: "hit@1", R @ 50: "recall@50"}


def test_every_metric_agrees_with_ir_measures():
    chance = random.Random(0)
    ids = [f"d{number}" for number in range(90)]
    qrels, rankings = {}, {}
    for query in map(str, range(200)):
        judged = chance.sample(ids, chance.randint(1, 40))
        qrels[query] = {each: chance.randint(-1, 4) for each in judged} | {judged[0]: 2}
        rankings[query] = chance.sample(ids, chance.randint(1, 70))
    run = {q: {each: -float(n) for n, each in enumerate(found)} for q, found in rankings.items()}

    theirs = list(ir_measures.iter_calc(THEIRS, qrels, run))

    assert len(theirs) == 4 * 200
    for query, metric, value in theirs:
        assert measure(rankings[query], qrels[query])[THEIRS[metric]] == pytest.approx(value)


def test_a_result_that_is_listed_twice_counts_once():
    assert set(measure(["a", "a", "a"], {"a": 3}).values()) == {1}
    assert measure(["x", "x", "a", "a"], {"a": 1, "b": 1}) == measure(["x", "a"], {"a": 1, "b": 1})


def test_an_empty_list_scores_nothing():
    assert set(measure([], {"a": 1}).values()) == {0}


def test_an_interval_is_as_wide_as_the_standard_error_says():
    mean, low, high = estimate([0, 1] * 50, [str(number) for number in range(100)])
    assert mean == 0.5
    assert (low, high) == pytest.approx((0.5 - 0.098, 0.5 + 0.098), abs=0.011)


def test_repeating_the_queries_does_not_narrow_an_interval():
    values, groups = [0.1, 0.9, 0.4, 0.6, 1], list("abcde")
    assert estimate(values * 30, groups * 30) == pytest.approx(estimate(values, groups))


def test_a_small_steady_gain_shows_among_queries_of_any_difficulty():
    before = [number / 40 for number in range(30)]
    gain = estimate_gain(before, [each + 0.01 for each in before], [*map(str, before)])
    assert gain == pytest.approx((0.01, 0.01, 0.01))
