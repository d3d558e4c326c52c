"""Fusing, reranking and cutting, and what happens when the reranker fails."""

import math

import pytest
from google.cloud import vectorsearch_v1
from google.rpc import code_pb2

from support.ranking_api import (
    ANSWER,
    OFF_TOPIC,
    QUESTION,
    Api,
    assert_reranked,
    assert_scores,
    both_transports,
    by_text,
    by_vector,
    data_of,
    distances,
    embedded,
    ids,
    invalid,
    item,
    new_texts,
    refused,
    reranker,
    scores,
    warnings,
)

pytestmark = pytest.mark.usefixtures("built_in_model")

FIELDS = {"title": "string", "note": "string", "body": {"text": "string"}}
EAST = by_vector([1, 0], top_k=3)  # a, b, c
NORTH = by_vector([0, 1], top_k=3)  # d, c, b
EGGS = reranker(content="{body.text}")  # c


@pytest.fixture(scope="module")
def compass_id(apis):
    objects = {
        "d": item({"title": "Rock", "body": {"text": OFF_TOPIC[2]}}, v=[1, 4]),
        "c": item({"title": "Breakfast", "body": {"text": ANSWER}}, v=[2, 3]),
        "b": item({"title": "Music", "body": {"text": OFF_TOPIC[1]}}, v=[3, 2]),
        "a": item({"title": "Travel", "body": {"text": OFF_TOPIC[0]}, "note": ANSWER}, v=[4, 1]),
    }
    return apis["grpc"].new_collection(FIELDS, objects=objects).id


@pytest.fixture
def compass(api, compass_id):
    return api.collection(compass_id)


@both_transports
def test_without_combine_each_search_has_its_list(compass):
    lists = compass.batch([EAST, by_text("zebra"), NORTH])
    assert [ids(found) for found in lists] == [["a", "b", "c"], [], ["d", "c", "b"]]


def test_a_batch_holds_1_to_32_searches(compass):
    assert len(compass.batch([EAST] * 32)) == 32
    for size in (0, 33):
        with invalid("searches"):
            compass.batch([EAST] * size)


@both_transports
def test_fusion_sums_weight_over_60_plus_rank(compass):
    expected = {"c": 0.5 / 63 + 2 / 62, "b": 0.5 / 62 + 2 / 63, "d": 2 / 61, "a": 0.5 / 61}
    assert_scores(compass.fuse([EAST, NORTH], [0.5, 2]), expected)
    assert ids(compass.fuse([EAST, NORTH], [0.5, 2], top_k=3)) == ["c", "b", "d"]


def test_empty_weights_are_all_1_and_ties_go_by_id(compass):
    expected = {"b": 1 / 62 + 1 / 63, "c": 1 / 62 + 1 / 63, "a": 1 / 61, "d": 1 / 61}
    assert_scores(compass.fuse([NORTH, EAST], []), expected)


def test_a_search_that_is_empty_or_weighs_0_adds_nothing(compass):
    found = compass.fuse([EAST, NORTH, by_text("zebra")], [1, 0, 1])
    assert_scores(found, {"a": 1 / 61, "b": 1 / 62, "c": 1 / 63})


def test_without_top_k_nothing_is_cut(api):
    texts = new_texts(api, ["word"] * 30)
    assert (
        len(texts.fuse([by_vector([1, 0], top_k=12), by_vector([-1, 0], top_k=12)]).results) == 24
    )


def test_wrong_weights_are_refused(compass):
    for weights in [[1], [1, 1, 1], [1, -1], [0, 0], [1, math.nan], [1, math.inf]]:
        with invalid("weights"):
            compass.fuse([EAST, NORTH], weights)


def test_the_fields_are_those_of_combine_or_else_the_union_of_the_searches(compass):
    searches = [
        by_vector([1, 0], top_k=3, output_fields={"data_fields": ["title"]}),
        by_vector([0, 1], top_k=3, output_fields={"data_fields": ["body.text"]}),
    ]
    best = compass.fuse(searches).results[0].data_object
    assert data_of(best) == {"title": "Music", "body": {"text": OFF_TOPIC[1]}}
    best = compass.fuse(searches, output_fields={"data_fields": ["title"]}).results[0].data_object
    assert data_of(best) == {"title": "Music"}


@both_transports
def test_the_reranker_puts_the_answer_first_from_fields_that_are_not_returned(compass):
    found = compass.fuse(
        [EAST, NORTH], rerank=reranker(title="{title}", content="{body.text}"), top_k=2
    )
    assert_reranked(found)
    assert len(found.results) == 2 and ids(found)[0] == "c"
    assert distances(found)[0] > distances(found)[1] + 0.2
    assert data_of(found.results[0].data_object) == {}


@both_transports
def test_v1_reranks_too(api, compass_id):
    compass = Api(api.project, api.transport, vectorsearch_v1).collection(compass_id)
    assert ids(compass.fuse([EAST, NORTH], rerank=EGGS))[0] == "c"


def test_the_templates_decide_what_is_read(compass):
    for title, content, best in [("{{ body.text }}", "", "c"), ("", "{title}. {note}", "a")]:
        found = compass.fuse([EAST, NORTH], rerank=reranker(title=title, content=content))
        assert_reranked(found)
        assert ids(found)[0] == best and len(found.results) == 4


def test_only_the_first_top_n_are_reranked_and_they_replace_the_list(compass):
    found = compass.fuse([EAST], rerank={**EGGS, "top_n": 2})
    assert_reranked(found)
    assert sorted(ids(found)) == ["a", "b"]


def test_a_reranker_needs_rrf_before_it(compass):
    for searches in ([EAST], [EAST, NORTH]):
        with invalid("rrf"):
            compass.batch(searches, combine={"ranker": {"vertex_ranker": EGGS}})


def test_a_score_does_not_depend_on_the_other_records(api):
    near = ["Eggs are boiled in water.", "Boil the pasta for nine minutes.", "An egg timer."]
    texts = new_texts(api, [*near, ANSWER, " ".join(OFF_TOPIC * 100)])
    few = scores(texts.fuse([by_vector([1, 0])], rerank=reranker(top_n=3)))
    found = texts.fuse([by_vector([1, 0])], rerank=reranker(top_n=5))
    assert_reranked(found)
    assert {key: scores(found)[key] for key in few} == pytest.approx(few, abs=1e-3)


@both_transports
def test_signals_give_the_rank_and_score_at_every_step(compass):
    [best, *_] = compass.fuse([EAST, NORTH], [2, 1], EGGS, signals=True).results
    signals = best.search_result_metadata
    each = sorted((s.search_index, s.rank, s.distance) for s in signals.search_distances)
    assert each == [(0, 3, 2), (1, 2, 3)]
    fused, reranked = signals.rrf_ranker_result, signals.vertex_ranker_result
    assert (fused.rank, fused.score) == (2, pytest.approx(2 / 63 + 1 / 62))
    assert (reranked.rank, reranked.score) == (1, pytest.approx(best.distance))
    assert not compass.fuse([EAST, NORTH]).results[0].search_result_metadata.search_distances


def test_googles_other_ranker_names_are_accepted(compass):
    for name in ["default@latest", "fast-004", "default-004", "512@latest"]:
        found = compass.fuse([EAST], rerank={**EGGS, "model": f"semantic-ranker-{name}"})
        assert ids(found)[0] == "c" or warnings(found), name


@pytest.mark.parametrize(
    "change, naming",
    [
        ({"model": "no-such-ranker"}, ["model"]),
        ({"top_n": 0}, ["top_n"]),
        ({"top_n": 1001}, ["top_n"]),
        ({"query": ""}, ["query"]),
        ({"content": ""}, ["template"]),
        ({"content": "{body.summary}"}, ["body.summary", "content_template"]),
    ],
    ids=["model", "top_n 0", "top_n 1001", "no query", "no template", "undeclared path"],
)
def test_a_wrong_reranker_is_refused_even_if_nothing_is_found(compass, change, naming):
    with invalid(*naming):
        compass.fuse([by_text("zebra")], rerank=reranker(**{"content": "{body.text}", **change}))


def test_top_k_may_not_pass_top_n(compass):
    assert len(compass.fuse([EAST], rerank={**EGGS, "top_n": 3}, top_k=3).results) == 3
    with invalid("top_k", "top_n"):
        compass.fuse([EAST], rerank={**EGGS, "top_n": 3}, top_k=4)


def test_the_request_body_in_googles_guide(api):
    goods = {
        "kettle": ("Steel kettle", "Boils two litres of water in three minutes."),
        "rack": ("Hallway shelf", "A pine shelf for hats, keys and letters."),
        "trainer": ("Road running shoes", "Light, cushioned running shoes for daily training."),
    }
    objects = {
        k: item({"title": title, "body": {"text": text}}) for k, (title, text) in goods.items()
    }
    shop = api.new_collection(FIELDS, {"embedding": embedded("{title} {body.text}")}, objects)
    body = b"""{
      "searches": [
        { "semantic_search": { "search_text": "running shoes", "search_field": "embedding",
                               "task_type": "RETRIEVAL_QUERY", "top_k": 50 } },
        { "text_search": { "search_text": "running shoes", "data_field_names": ["title"],
                           "top_k": 50 } }
      ],
      "combine": {
        "top_k": 10,
        "ranker": {
          "rrf": { "weights": [1.0, 1.0] },
          "vertex_ranker": {
            "model": "semantic-ranker-fast@latest",
            "top_n": 50,
            "text_record_spec": {
              "query": "running shoes",
              "title_template": "{title}",
              "content_template": "{body.text}"
            }
          }
        }
      }
    }"""
    for version in ("v1", "v1beta"):
        response = api.raw.post_raw(f"/{version}/{shop.name}/dataObjects:batchSearch", body)
        assert response.status_code == 200, response.text
        [found] = response.json()["results"]
        [best, second, _] = found["results"]
        assert best["dataObject"]["dataObjectId"] == "trainer"
        assert second["distance"] + 0.2 < best["distance"] <= 1
        assert not found.get("searchResponseMetadata", {}).get("warnings")


def test_past_the_deadline_the_fused_list_arrives_in_time_and_costs_nothing(fresh):
    """A CPU needs about a minute for these records. A server that makes it in time passes too."""
    filler = " ".join(OFF_TOPIC * 13)
    texts = new_texts(fresh, [f"Entry {n}. {filler}" for n in range(999)] + [ANSWER])
    search = by_vector([1, 0], top_k=1000)
    fused = texts.fuse([search], top_k=5)

    found = texts.fuse([search], rerank=reranker(top_n=1000), top_k=5, timeout=3)
    if warnings(found):
        assert [warning.code for warning in warnings(found)] == [code_pb2.DEADLINE_EXCEEDED]
        assert_scores(found, scores(fused))
        assert fresh.used_units() == 0
    else:
        assert ids(found)[0] == "d0999" and fresh.used_units() == 10

    # The work has stopped, so the next call doesn't wait behind it.
    assert_reranked(texts.fuse([search], rerank=reranker(top_n=2), timeout=5))


@both_transports
def test_switched_off_a_reranked_call_fails_whole_and_others_work(fresh, compass):
    texts, search = new_texts(fresh, [*OFF_TOPIC, ANSWER]), by_vector([1, 0])
    fresh.switch(False)
    with refused("FAILED_PRECONDITION") as error:
        texts.fuse([search], rerank=reranker(QUESTION))
    start = (
        f"Discovery Engine API is not enabled for the consumer project {fresh.project.slug}. "
        "Please enable the API and try again."
    )
    assert error.message.startswith(start) and len(error.message) > len(start)
    assert len(texts.fuse([search]).results) == 4
    assert_reranked(compass.fuse([EAST], rerank=EGGS))  # Another project.

    fresh.switch(True)
    assert ids(texts.fuse([search], rerank=reranker(QUESTION)))[0] == "d0003"
