"""`rankloop tune`: what it serves, and when it leaves things alone."""

import csv
import random

import pytest

from rankloop.evaluation.blends import StoredBlend
from rankloop.evaluation.searches import Searches, order
from rankloop_common.blend import Blend


@pytest.fixture
def stored(team):
    blend = StoredBlend(team.client.scope, "shop")
    yield blend
    blend.reset()


@pytest.fixture
def picks(team):
    with (team.examples / "picks.csv").open() as file:
        return list(csv.DictReader(file))


def served_order(team, query):
    return [hit.id for hit in team.client.search("shop", query, top_k=50)]


def test_the_service_orders_results_exactly_as_tune_did_until_it_is_reset(team, stored, picks):
    team.client.pairs.import_rows(picks)
    queries = [each["anchor"] for each in picks[::4]]
    searches = Searches(team.client.collection("shop"))
    candidates = {query: searches.blended(query)[0] for query in queries}
    before = [served_order(team, query) for query in queries]

    trial = team.json("tune", "shop")
    assert (trial["outcome"], stored.get().learnt) == ("gain", False)
    assert trial["after"]["ndcg@10"] > trial["before"]["ndcg@10"]

    assert team.json("tune", "shop", "--serve") == trial | {"outcome": "served"}
    after = [served_order(team, query) for query in queries]
    assert after == [order(candidates[query], Blend(**trial["blend"])) for query in queries]
    assert after != before

    assert team.json("tune", "shop", "--reset") == {"outcome": "reset"}
    assert [served_order(team, query) for query in queries] == before


def test_random_picks_change_nothing_and_store_no_label(team, stored, picks):
    chance = random.Random(0)
    for query in [each["anchor"] for each in picks[:24]]:
        shown = [(hit.id, hit.data["name"]) for hit in team.client.search("shop", query)]
        team.review(query, shown, kept_ranks=[chance.randint(1, len(shown))])

    assert team.run("tune", "shop", "--serve") == 0

    assert "no gain beyond noise. Nothing was changed." in team.out
    assert not stored.get().learnt
    assert [pair.negative for pair in team.client.pairs.list()] == [None] * 24


def test_many_spellings_of_a_few_queries_are_too_few_reviews(team, stored, picks):
    spellings = (str.lower, str.upper, lambda query: query.replace(" ", ""))
    rows = [each | {"anchor": spell(each["anchor"])} for each in picks[:12] for spell in spellings]
    team.client.pairs.import_rows(rows)

    answer = team.json("tune", "shop", "--serve")

    assert (answer["outcome"], answer["queries"]) == ("too_few_reviews", 36)
    assert "Too few reviews" in team.err
    assert not stored.get().learnt
