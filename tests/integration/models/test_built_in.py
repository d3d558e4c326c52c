"""The built-in models, held against what sentence-transformers gives for them in fp32."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

from rankloop_common.base_models import ENGLISH_EMBEDDER, ENGLISH_RERANKER
from rankloop_common.errors import Cancelled
from rankloop_ranking.models import DEFAULT_RANKER, Caller, Catalog, ModelSettings

QUERY = "How do I get a refund?"
RECORDS = [
    "Refunds are paid to your card within five days.",
    "O reembolso é feito em cinco dias úteis.",
    "我想申请退款",
    "The museum opens at ten. " * 200,
]
MIXED = [*RECORDS, *(f"Order {count} is {'very ' * count}late." for count in range(20))]
COSINES = {"en": [0.5507, 0.1016, 0.1103, -0.0819], "pt": [0.4093, 0.3872, 0.6758, -0.0401]}
LOGITS = {"en": [0.655, -11.192, -10.874, -9.839], "pt": [-0.865, -0.162, -2.621, -2.45]}


@pytest.fixture(scope="module")
def catalog():
    with closing(Catalog(ModelSettings(score_cache=0))) as catalog:
        catalog.warm()
        yield catalog


@pytest.fixture(scope="module")
def embedder(catalog, caller):
    return catalog.embedder(ENGLISH_EMBEDDER, caller)


@pytest.mark.parametrize(("language", "token_limit"), [("en", 256), ("pt", 128)])
def test_each_default_embedder_runs_in_int8(catalog, caller, language, token_limit):
    model = catalog.embedder(catalog.default_embedder(language), caller)
    [query] = model.embed([QUERY], "query", caller).vectors
    vectors = model.embed(RECORDS, "document", caller).vectors
    assert vectors @ query == pytest.approx(COSINES[language], abs=0.015)
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1)
    assert (model.dimensions, model.token_limit) == (384, token_limit)
    assert model.encoder.precision == "int8"


@pytest.mark.parametrize("language", ["en", "pt"])
def test_each_default_reranker_runs_in_int8(catalog, caller, language):
    model = catalog.reranker(DEFAULT_RANKER, language, caller)
    errors = np.abs(np.subtract(model.score(QUERY, RECORDS, caller), LOGITS[language]))
    # The last record repeats one sentence, so its tokens' errors add up and don't cancel.
    assert (errors < [0.4, 0.4, 0.4, 0.8]).all()
    assert model.encoder.precision == "int8"


def test_fp32_gives_the_reference_logits(new_catalog, caller):
    model = new_catalog(model_precision="fp32").reranker(ENGLISH_RERANKER, "en", caller)
    assert model.score(QUERY, RECORDS, caller) == pytest.approx(LOGITS["en"], abs=0.003)


@pytest.mark.parametrize("language", ["en", "pt"])
def test_a_score_depends_on_no_other_record_or_call(catalog, caller, language):
    model = catalog.reranker(DEFAULT_RANKER, language, caller)
    with ThreadPoolExecutor() as callers:
        alone = callers.map(lambda it: model.score(QUERY, [it], caller)[0], MIXED)
        assert model.score(QUERY, MIXED, caller) == list(alone)


def test_a_vector_depends_on_no_other_text(embedder, caller):
    alone = [embedder.embed([it], "document", caller).vectors[0] for it in MIXED]
    assert (embedder.embed(MIXED, "document", caller).vectors == alone).all()


def test_text_unlike_the_samples_stays_close_to_fp32(embedder, new_catalog, caller):
    exact = new_catalog(model_precision="fp32").embedder(ENGLISH_EMBEDDER, caller)
    texts = [
        "",
        "-" * 80,
        "0x7f3a " * 60,
        "🙂 ¿¿ ∑ ∞",
        "the " * 300,
        "ΑΒΓ δεζ",
        "<a href=#>&nbsp;",
    ]
    found, expected = (it.embed(texts, "document", caller).vectors for it in (embedder, exact))
    assert (found * expected).sum(axis=1).min() > 0.995


def test_empty_input_is_no_error(catalog, embedder, caller):
    model = catalog.reranker(DEFAULT_RANKER, "en", caller)
    assert model.score(QUERY, [], caller) == []
    assert np.isfinite(model.score("", ["", "\0"], caller)).all()
    assert embedder.embed([], "query", caller).vectors.shape == (0, 384)
    assert embedder.embed([""], "query", caller).tokens == 2


def test_passages_fit_keep_every_word_and_end_with_sentences(embedder, caller):
    sentences = [f"Order {number} was sent to the depot on a Monday." for number in range(300)]
    text = "\n\n".join(" ".join(sentences[at : at + 50]) for at in range(0, 300, 50))
    title = "A title of some length, " * 10
    passages = embedder.split(text, caller, beside=title)
    sizes = [embedder.count_tokens(f"{title} {it}") for it in passages]
    assert embedder.token_limit * 0.9 < max(sizes) <= embedder.token_limit
    assert " ".join(passages).split() == text.split()
    assert all(it.endswith("Monday.") for it in passages)


def test_text_with_no_boundaries_is_split_too(embedder, caller):
    passages = embedder.split("退款" * 7000, caller)
    assert "".join(passages) == "退款" * 7000
    assert max(map(embedder.count_tokens, passages)) <= embedder.token_limit
    assert embedder.split(" \n", caller) == []


def test_words_after_a_huge_unreadable_run_are_in_a_passage_that_is_read(embedder, caller):
    *_, last = embedder.split("x" * 40_000 + " the answer", caller)
    assert last.endswith("the answer")
    assert embedder.embed([last], "document", caller).tokens >= 4


def test_splitting_stops_when_the_caller_has_gone(embedder, caller):
    with pytest.raises(Cancelled):
        embedder.split("A sentence. " * 1000, Caller("shop", caller.deadline, lambda: True))
