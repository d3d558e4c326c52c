"""Remote models, against a stand-in that speaks each style, fails, hangs or answers nonsense."""

import socket
import threading
import time

import numpy as np
import pytest

from rankloop_common.errors import (
    Cancelled,
    DeadlineExceeded,
    FailedPrecondition,
    ResourceExhausted,
    Unavailable,
)
from rankloop_ranking.models import Caller, RerankingUnavailable

KEY = "hunter2"


@pytest.fixture
def endpoint(server):
    def endpoint(api, **more):
        url = f"{server.url}/route?key={KEY}"
        return {"mine": {"api": api, "url": url, "model": "large", "api_key": KEY, **more}}

    return endpoint


@pytest.fixture
def reranker(new_catalog, endpoint, caller):
    return lambda api, **more: new_catalog(rerankers=endpoint(api, **more)).reranker(
        "mine", "en", caller
    )


def backwards(texts):
    return reversed(list(enumerate(texts)))


def test_tei_is_asked_for_logits_in_batches(server, reranker, caller):
    server.answer = lambda it: (
        200,
        [{"index": n, "score": len(text)} for n, text in backwards(it.body["texts"])],
    )
    model = reranker("tei", batch_size=2, concurrency=1)
    assert model.score("q", ["a", "ccc", "bb"], caller) == [1, 3, 2]
    first, second = server.requests
    assert first.body == {"query": "q", "texts": ["a", "ccc"], "raw_scores": True, "truncate": True}
    assert second.headers["authorization"] == f"Bearer {KEY}"


def test_coheres_relevance_becomes_a_finite_logit(server, reranker, caller):
    def answer(it):
        ranks = backwards(it.body["documents"])
        return 200, {"results": [{"index": n, "relevance_score": float(p)} for n, p in ranks]}

    server.answer = answer
    logits = np.array(reranker("cohere").score("q", ["0", "0.25", "1"], caller))
    assert np.isfinite(logits).all()
    assert 1 / (1 + np.exp(-logits)) == pytest.approx([0, 0.25, 1])
    assert server.requests[0].body["model"] == "large"


def test_a_key_in_a_file_can_be_rotated(server, reranker, caller, tmp_path):
    server.answer = lambda _: (200, [{"index": 0, "score": 1}])
    file = tmp_path / "key"
    file.touch()
    model = reranker("tei", api_key=None, api_key_file=file)
    for key in "old", "new":
        file.write_text(f"{key}\n")
        model.score(key, ["a"], caller)
    assert [it.headers["authorization"] for it in server.requests] == ["Bearer old", "Bearer new"]


@pytest.mark.parametrize(
    ("status", "refusal"),
    [
        (401, FailedPrecondition),
        (429, ResourceExhausted),
        (499, Cancelled),
        (503, Unavailable),
        (504, DeadlineExceeded),
        (500, RerankingUnavailable),
        (307, RerankingUnavailable),
    ],
)
def test_a_status_has_its_refusal_and_no_secret(server, reranker, caller, caplog, status, refusal):
    caplog.set_level("INFO")
    server.answer = lambda _: (status, {"error": f"bad key {KEY}"}, ("location", server.url))
    with pytest.raises(refusal) as raised:
        reranker("tei").score("q", ["a"], caller)
    assert raised.type is refusal
    assert KEY not in raised.value.message + caplog.text
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    "body",
    [
        b"<html>",
        b"\xff\xfe",
        b'[{"index": 0, "score": NaN}, {"index": 1, "score": 1}]',
        b'[{"index": 0, "score": 1e999}, {"index": 1, "score": 1}]',
        {"results": []},
        [{"index": 0, "score": 1}],
        [{"index": 0, "score": 1}, {"index": 0, "score": 1}],
        [{"index": 0, "score": 1}, {"index": -1, "score": 1}],
        [{"index": 0, "score": "high"}, {"index": 1, "score": 1}],
    ],
)
def test_nonsense_gets_the_contracts_message(server, reranker, caller, body):
    server.answer = lambda _: (200, body)
    with pytest.raises(Unavailable) as raised:
        reranker("tei").score("q", ["a", "b"], caller)
    assert raised.value.message == (
        "Reranking is temporarily unavailable. "
        "Returning fused (RRF) results without semantic reranking."
    )


def test_an_endpoint_that_hangs_is_left_at_the_deadline(server, reranker):
    released = threading.Event()
    server.answer = lambda _: (200, released.wait())
    try:
        with pytest.raises(DeadlineExceeded):
            reranker("tei").score("q", ["a"], Caller("shop", time.monotonic() + 0.2))
    finally:
        released.set()


def test_an_endpoint_that_is_down_is_unavailable(reranker, caller):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        model = reranker("tei", url=f"http://127.0.0.1:{closed.getsockname()[1]}/?key={KEY}")
        with pytest.raises(Unavailable, match="mine can't be reached") as raised:
            model.score("q", ["a"], caller)
    assert KEY not in raised.value.message


def embed_by_length(request):
    """Answers in the style of the request, with a vector that tells the text's length."""
    body = request.body
    if "inputs" in body:
        return 200, [[len(text), 4] for text in body["inputs"]]
    if "texts" in body:
        return 200, {"embeddings": {"float": [[len(text), 4] for text in body["texts"]]}}
    data = [{"index": n, "embedding": [len(text), 4]} for n, text in backwards(body["input"])]
    return 200, {"data": data, "usage": {"prompt_tokens": 7}}


@pytest.mark.parametrize(
    ("api", "asks", "tokens"),
    [
        ("tei", {"truncate": True}, 3),
        ("cohere", {"input_type": "search_query", "embedding_types": ["float"]}, 3),
        ("openai", {"model": "large", "encoding_format": "float"}, 7),
    ],
)
def test_each_style_embeds_with_its_prompt(
    server, new_catalog, endpoint, caller, api, asks, tokens
):
    server.answer = embed_by_length
    embedder = new_catalog(embedders=endpoint(api, query_prompt="q:")).embedder("mine", caller)
    found = embedder.embed(["a", "ab"], "query", caller)
    assert (embedder.dimensions, found.tokens) == (2, tokens)
    assert found.vectors == pytest.approx(np.array([[0.6, 0.8], [0.5**0.5, 0.5**0.5]]))
    assert asks.items() <= server.requests[-1].body.items()


@pytest.mark.parametrize("vectors", [[], [[1, 2, 3]], [[0, 0]], [[1, 2], [1, 2]]])
def test_vectors_of_another_shape_are_refused(server, new_catalog, endpoint, caller, vectors):
    server.answer = embed_by_length
    embedder = new_catalog(embedders=endpoint("tei")).embedder("mine", caller)
    server.answer = lambda _: (200, vectors)
    with pytest.raises(Unavailable, match="wrong number or size"):
        embedder.embed(["a"], "document", caller)


def test_a_pin_follows_a_moved_endpoint_but_not_another_model(
    server, new_catalog, endpoint, caller
):
    server.answer = embed_by_length
    pin = new_catalog(embedders=endpoint("tei")).embedder("mine", caller).pin
    assert KEY not in pin.source
    moved = new_catalog(embedders=endpoint("tei", url=f"{server.url}/elsewhere"))
    assert moved.pinned_embedder(pin, caller).pin == pin
    for changed in endpoint("tei", model="larger"), {}:
        with pytest.raises(FailedPrecondition, match="no longer"):
            new_catalog(embedders=changed).pinned_embedder(pin, caller)
