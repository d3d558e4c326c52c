"""The models alone, through Google's Rank, Cohere's and OpenAI's clients."""

import base64
import importlib
import struct

import cohere
import openai
import pytest
from cohere.core.api_error import ApiError

from rankloop_api import random_slug
from support.ranking_api import (
    ANSWER,
    OFF_TOPIC,
    QUESTION,
    RANKER,
    both_transports,
    by_vector,
    cosine,
    distances,
    invalid,
    new_texts,
    refused,
    reranker,
)

pytestmark = pytest.mark.usefixtures("built_in_model")

TEXTS = [*OFF_TOPIC[:2], ANSWER, OFF_TOPIC[2]]


def cohere_rerank(api, **options):
    base_url = f"{api.url}/api/projects/{api.project.owner.slug}/{api.project.slug}/cohere"
    client = cohere.ClientV2(api_key=api.key, base_url=base_url, timeout=30)
    options["request_options"] = {"max_retries": 0}
    return client.rerank(model=RANKER, query=QUESTION, documents=TEXTS, **options).results


@both_transports
def test_rank_returns_the_records_best_first(api):
    records = api.rank(TEXTS, top_n=0)
    assert (records[0].id, records[0].content, len(records)) == ("2", ANSWER, 4)
    found = [record.score for record in records]
    assert found == sorted(found, reverse=True) and found[-1] >= 0 and found[0] <= 1

    [best] = api.rank(TEXTS, top_n=1, ignore_record_details_in_response=True)
    assert (best.id, best.content) == ("2", "")


@pytest.mark.parametrize("version", ["v1beta", "v1alpha"])
def test_rank_answers_the_other_versions(api, version):
    package = importlib.import_module(f"google.cloud.discoveryengine_{version}")
    records = [{"id": "no", "title": OFF_TOPIC[0]}, {"id": "yes", "title": ANSWER}]
    assert api.rank(records, client=api.client(package.RankServiceClient))[0].id == "yes"


def test_rank_takes_up_to_1000_records_and_known_models(fresh):
    with invalid("records"):
        fresh.rank(["egg"] * 1001)
    with invalid("model"):
        fresh.rank(TEXTS, model="no-such-ranker")
    assert len(fresh.rank(["egg"] * 1000, query="egg")) == 1000
    assert fresh.used_units() == 10


def test_cohere_rerank(api):
    results = cohere_rerank(api)
    assert results[0].index == 2 and sorted(result.index for result in results) == [0, 1, 2, 3]
    found = [result.relevance_score for result in results]
    assert found == sorted(found, reverse=True)
    assert [result.index for result in cohere_rerank(api, top_n=1)] == [2]


def test_the_three_ways_to_rerank_share_the_engine_the_units_and_the_switch(fresh):
    searched = distances(new_texts(fresh, TEXTS).fuse([by_vector([1, 0])], rerank=reranker()))
    expected = pytest.approx(searched, abs=0.01)  # Google's Rank rounds to two places.
    assert [record.score for record in fresh.rank(TEXTS)] == expected
    assert [result.relevance_score for result in cohere_rerank(fresh)] == expected
    assert fresh.used_units() == 3

    fresh.switch(False)
    with refused("FAILED_PRECONDITION"):
        fresh.rank(TEXTS)
    with pytest.raises(ApiError):
        cohere_rerank(fresh)
    assert fresh.used_units() == 3


def test_embeddings_come_in_the_order_of_the_input(api, built_in_model):
    def embed(texts, input_type):
        options = {"model": built_in_model, "extra_body": {"input_type": input_type}}
        return api.embeddings().create(input=texts, **options).data

    documents = embed(TEXTS, "document")
    [query] = embed(QUESTION, "query")
    assert [document.index for document in documents] == [0, 1, 2, 3]
    assert max(documents, key=lambda d: cosine(d.embedding, query.embedding)).index == 2


def test_base64_and_float_give_the_same_vector(api, built_in_model):
    def embed(form):
        reply = api.embeddings().create(model=built_in_model, input=ANSWER, encoding_format=form)
        return reply.data[0].embedding

    floats = embed("float")
    unpacked = struct.unpack(f"<{len(floats)}f", base64.b64decode(embed("base64")))
    assert list(unpacked) == pytest.approx(floats, abs=1e-5)


def test_embeddings_need_a_key_but_no_units_and_no_switch(fresh, built_in_model):
    with pytest.raises(openai.AuthenticationError):
        fresh.embeddings(key="fnf_" + random_slug()).create(model=built_in_model, input=ANSWER)
    fresh.switch(False)
    fresh.embeddings().create(model=built_in_model, input=ANSWER)
    assert fresh.used_units() == 0


def test_no_embedding_model_stands_in_for_another(api):
    for model in ["gemini-embedding-001", "text-embedding-3-small"]:
        with pytest.raises(openai.APIStatusError) as caught:
            api.embeddings().create(model=model, input=ANSWER)
        assert 400 <= caught.value.status_code < 500
