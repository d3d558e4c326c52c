"""The blend, and the routes that use or describe the models without a search."""

import math

import cohere
import openai
import pytest
from cohere.core.api_error import ApiError

import rankloop_api
from rankloop_api import ok
from rankloop_common import blend
from support.ranking_api import (
    ANSWER,
    OFF_TOPIC,
    QUESTION,
    by_text,
    by_vector,
    cosine,
    embedded,
    ids,
    invalid,
    new_texts,
    reranker,
    scores,
    warnings,
)

pytestmark = pytest.mark.usefixtures("built_in_model")

BLEND = "semantic-ranker-blend@latest"
TEXTS = [*OFF_TOPIC, ANSWER]
SEARCHES = [by_vector([1, 0]), by_text("violin", ["text"])]


def blended(texts, searches=SEARCHES):
    """The results over REST, whose signals hold the logit."""
    body = {
        "searches": searches,
        "combine": {"ranker": {"rrf": {}, "vertex_ranker": reranker(model=BLEND)}},
        "metadata_options": {"search_signals_enabled": True},
    }
    reply = texts.api.raw.post(f"/v1beta/{texts.name}/dataObjects:batchSearch", body)
    return reply.json()["results"][0]["results"]


def computed(results, mix, keys=("vector:v", "text:text")):
    """What a client makes of the results' signals."""
    candidates = [
        blend.Candidate(
            each["vertexRankerResult"]["logit"],
            each["rrfRankerResult"]["rank"],
            [
                blend.Finding(keys[found.get("searchIndex", 0)], found["rank"], found["distance"])
                for found in each["searchDistances"]
            ],
        )
        for each in (result["searchResultMetadata"] for result in results)
    ]
    return [blend.logistic(mix.mix(row)) for row in blend.signals(candidates)]


def test_the_default_blend_is_the_logit_less_the_logarithm_of_the_fused_rank(api):
    texts = new_texts(api, TEXTS)
    plain = scores(texts.fuse([by_vector([1, 0])], rerank=reranker()))
    odds = {key: plain[key] / (1 - plain[key]) / rank for rank, key in enumerate(sorted(plain), 1)}
    expected = {key: value / (1 + value) for key, value in odds.items()}
    found = texts.fuse([by_vector([1, 0])], rerank=reranker(model=BLEND))
    assert scores(found) == pytest.approx(expected)
    alone = {f"d{int(record.id):04}": record.score for record in api.rank(TEXTS, model=BLEND)}
    assert alone == pytest.approx(expected, rel=1e-5)


def test_a_learnt_blend_is_served_until_it_is_reset_or_the_reranker_changes(api, stack):
    texts = new_texts(api, TEXTS)
    path = f"/collections/{texts.id}/blend"
    learnt = blend.Blend({"logit": 0.1, "text:text:score": 9, "vector:v:log_rank": -0.5}, bias=-2)
    body = {"weights": [{"signal": s, "weight": w} for s, w in learnt.weights.items()], "bias": -2}

    def assert_serves(mix, best):
        results = blended(texts)
        assert [result["distance"] for result in results] == computed(results, mix)
        assert results[0]["dataObject"]["dataObjectId"] == best
        assert blended(texts, SEARCHES[::-1])[0]["distance"] == results[0]["distance"]
        assert ok(api.project.get(path))["learnt"] == (mix is learnt)

    assert_serves(blend.DEFAULT_BLEND, "d0003")
    assert ok(api.project.request("PUT", path, body))["weights"] == body["weights"]
    assert_serves(learnt, "d0001")
    assert ids(texts.fuse(SEARCHES, rerank=reranker()))[0] == "d0003"
    ok(api.project.delete(path))
    assert_serves(blend.DEFAULT_BLEND, "d0003")

    digest = ok(api.project.request("PUT", path, body))["reranker_digest"]
    with stack.database("ranking") as db:
        db.execute(
            """UPDATE collections SET revision = 1,
            blend = replace(encode(blend, 'escape'), %s, 'older')::bytea WHERE id = %s""",
            [digest, texts.id],
        )
    assert_serves(blend.DEFAULT_BLEND, "d0003")
    assert ok(api.project.get(path))["stale"] is True

    stale = api.project.request("PUT", path, body | {"reranker_digest": "older"})
    rankloop_api.refused(stale, 409, "reranker_changed")
    unknown = api.project.request("PUT", path, {"weights": [{"signal": "luck", "weight": 1}]})
    rankloop_api.invalid(unknown, "body", "weights", 0, "signal")


def test_a_language_that_no_reranker_reads_keeps_its_fused_order(fresh):
    ok(fresh.project.patch("/ranking-settings", {"language": "st"}))
    found = new_texts(fresh, TEXTS).fuse([by_vector([1, 0])], rerank=reranker())
    assert [warning.code for warning in warnings(found)] == [9]
    assert (ids(found)[0], fresh.used_units()) == ("d0000", 0)
    rankloop_api.invalid(
        fresh.project.patch("/ranking-settings", {"language": "x"}), "body", "language"
    )


def test_texts_are_split_into_passages_that_the_described_embedder_reads_whole(api, built_in_model):
    served = ok(api.project.get("/served-models"))
    embedder = served["embedder"]
    assert (embedder["name"], embedder["dimensions"]) == (built_in_model, 384)
    assert served["reranker"]["digest"] and "pt" in served["languages"]

    books = api.new_collection({"text": "string"}, {"e": embedded("{text}")})
    long, title = " ".join(OFF_TOPIC * 30), "A long title " * 20
    body = {"texts": [long, " "], "beside": [title], "collection": books.id}
    split, blank = (each["passages"] for each in ok(api.project.post("/passages", body))["data"])
    assert (" ".join(split), blank) == (long, [])
    for passage in split:
        usage = api.embeddings().create(model=built_in_model, input=title + passage).usage
        longer = api.embeddings().create(model=built_in_model, input=title + passage[:-1]).usage
        assert longer.total_tokens < usage.total_tokens <= embedder["max_tokens"]


def test_embeddings_can_be_shortened_and_take_only_text(api, built_in_model):
    def create(**options):
        return api.embeddings().create(**{"model": built_in_model, "input": ANSWER, **options})

    whole, short = (create(**options).data[0].embedding for options in ({}, {"dimensions": 8}))
    assert (cosine(whole[:8], short), math.hypot(*short)) == pytest.approx((1, 1))
    for wrong in [{"input": []}, {"input": ""}, {"input": [[1, 2]]}, {"dimensions": 385}]:
        with pytest.raises(openai.BadRequestError):
            create(**wrong)
    lone_surrogate = b'{"model": "%s", "input": "\\ud800"}' % built_in_model.encode()
    assert api.raw.post_raw("/api/openai/v1/embeddings", lone_surrogate).status_code == 400


def test_coheres_own_model_names_work_and_switched_off_is_403(fresh):
    base_url = f"{fresh.url}/api/{fresh.project.name}/cohere"
    client = cohere.ClientV2(api_key=fresh.key, base_url=base_url)

    def rerank(model="rerank-v3.5"):
        return client.rerank(model=model, query=QUESTION, documents=["", *TEXTS])

    assert rerank().results[0].index == 4
    with pytest.raises(cohere.BadRequestError):
        rerank("no-such-ranker")
    fresh.switch(False)
    with pytest.raises(ApiError) as caught:
        rerank()
    assert caught.value.status_code == 403


def test_rank_needs_a_query_and_a_text_in_each_record(api):
    with invalid("query"):
        api.rank(TEXTS, query="")
    with invalid("records[1]"):
        api.rank([ANSWER, ""])
