"""Models in folders: what their files say is followed, and what can't be is refused."""

import itertools
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import save_file
from tokenizers import Tokenizer

from rankloop_common.errors import FailedPrecondition
from rankloop_ranking.models import int8
from rankloop_ranking.models.tokens import TokenReader

TEXTS = ["a cat", "the quick brown fox jumps", "zebra"]
TRANSFORMER = {"path": "", "type": "sentence_transformers.base.modules.transformer.Transformer"}
POOLING = {"path": "1_Pooling", "type": "sentence_transformers.models.Pooling"}
DENSE = {"path": "2_Dense", "type": "sentence_transformers.models.Dense"}


@pytest.fixture
def embedder(new_catalog, caller):
    def embedder(folder, model_precision="fp32", **settings):
        catalog = new_catalog(embedders={"m": folder}, model_precision=model_precision, **settings)
        return catalog.embedder("m", caller)

    return embedder


@pytest.fixture
def vectors(embedder, caller):
    return lambda folder, texts=TEXTS, purpose="document", **settings: (
        embedder(folder, **settings).embed(texts, purpose, caller).vectors
    )


@pytest.fixture
def reranker(new_catalog, caller):
    return lambda folder: new_catalog(rerankers={"m": folder}, model_precision="fp32").reranker(
        "m", "en", caller
    )


def pooled_by(config, *more):
    return {"modules.json": [TRANSFORMER, POOLING, *more], "1_Pooling/config.json": config}


def test_pooling_is_read_from_older_and_newer_files(save_model, vectors):
    older = vectors(save_model("older", files=pooled_by({"pooling_mode_cls_token": True})))
    newer = vectors(save_model("newer", files=pooled_by({"pooling_mode": "cls"})))
    both = vectors(save_model("both", files=pooled_by({"pooling_mode": ["mean", "cls"]})))
    mean = vectors(save_model("plain"))
    assert (older == newer).all()
    for half, alone in zip(np.hsplit(both, 2), (mean, newer), strict=True):
        assert half / np.linalg.norm(half, axis=1, keepdims=True) == pytest.approx(alone, abs=1e-5)
    assert mean != pytest.approx(newer, abs=0.01)


def test_a_dense_layer_follows_the_pooling(save_model, vectors):
    dense = {"2_Dense/config.json": {"activation_function": "torch.nn.modules.linear.Identity"}}
    folder = save_model("dense", files=pooled_by({"pooling_mode": "mean"}, DENSE) | dense)
    save_file(
        {"linear.weight": np.eye(2, 32, dtype=np.float32)}, f"{folder}/2_Dense/model.safetensors"
    )
    first_two = vectors(save_model("plain"))[:, :2]
    expected = first_two / np.linalg.norm(first_two, axis=1, keepdims=True)
    assert vectors(folder) == pytest.approx(expected, abs=1e-5)


def test_each_purpose_has_the_models_own_prompt(save_model, vectors):
    prompts = {"config_sentence_transformers.json": {"prompts": {"query": "q ", "passage": "p "}}}
    prompted, plain = save_model("prompted", files=prompts), save_model("plain")
    assert (vectors(prompted, ["cat"], "query") == vectors(plain, ["q cat"])).all()
    assert (vectors(prompted, ["cat"], "document") == vectors(plain, ["p cat"])).all()
    unpooled = save_model("unpooled", files=prompts | pooled_by({"include_prompt": False}))
    assert vectors(unpooled, ["cat"]) != pytest.approx(vectors(prompted, ["cat"]), abs=0.01)


@pytest.mark.parametrize(
    ("files", "config", "limit"),
    [
        ({"sentence_bert_config.json": {"max_seq_length": 16}}, {}, 16),
        ({"tokenizer_config.json": {"model_max_length": 24}}, {}, 24),
        ({"tokenizer_config.json": {"model_max_length": 10**30}}, {}, 48),
        ({}, {"model_type": "xlm-roberta", "pad_token_id": 1}, 46),
    ],
)
def test_a_text_is_cut_at_the_models_own_limit(save_model, embedder, caller, files, config, limit):
    model = embedder(save_model(files=files, config=config))
    found = model.embed(["word " * 1_000_000, "word " * 20], "document", caller)
    assert (model.token_limit, found.tokens) == (limit, 2 * limit)
    assert (found.vectors[0] == found.vectors[1]).all()


def test_pairs_are_cut_and_joined_as_the_tokenizer_would(save_model):
    folder = Path(save_model())
    library = Tokenizer.from_file(str(folder / "tokenizer.json"))
    for limit in 12, 13:
        reader = TokenReader(folder, texts=2, limit=limit, lower_case=False)
        library.enable_truncation(limit)
        for first, second in itertools.product(range(1, 12), repeat=2):
            expected = library.encode("a " * first, "b " * second)
            found = reader.join(reader.ids("a " * first), reader.ids("b " * second))
            assert found == (expected.ids, expected.type_ids)


def test_padding_is_read_past_and_a_special_tokens_name_is_only_text(save_model):
    reader = TokenReader(Path(save_model()), texts=1, limit=16, lower_case=False)
    assert reader.ids(" " * 1000 + "cat") == reader.ids("cat")
    assert reader.ids("[SEP]") == reader.ids("[ SEP ]")


def test_weights_in_bfloat16_are_read(save_model, vectors):
    def narrow(weights):
        weights.update({name: it.astype(ml_dtypes.bfloat16) for name, it in weights.items()})

    found = vectors(save_model("narrow", edit=narrow))
    assert found == pytest.approx(vectors(save_model("plain")), abs=0.02)


def test_two_labels_give_the_logit_of_the_second(save_model, reranker, caller):
    def difference(weights):
        for name in "classifier.weight", "classifier.bias":
            weights[name] = weights[name][1:] - weights[name][:1]

    two, one = save_model("two", labels=2), save_model("one", labels=2, edit=difference)
    assert reranker(two).score("q", TEXTS, caller) == reranker(one).score("q", TEXTS, caller)


@pytest.mark.parametrize("saturates", [int8.signed_weights_saturate(), True])
def test_int8_agrees_with_fp32_on_either_kernel(
    save_model, embedder, caller, monkeypatch, saturates
):
    monkeypatch.setattr(int8, "signed_weights_saturate", lambda: saturates)
    fast, exact = (embedder(save_model(), precision) for precision in ("auto", "fp32"))
    found, expected = (it.embed(TEXTS, "query", caller).vectors for it in (fast, exact))
    assert (fast.encoder.precision, exact.encoder.precision) == ("int8", "fp32")
    assert (found * expected).sum(axis=1).min() > 0.995


def test_a_model_that_int8_spoils_runs_in_fp32(save_model, vectors):
    def add_a_huge_weight(weights):
        # It multiplies a neuron that is always off, and leaves int8 no steps for the others.
        weights["encoder.layer.1.intermediate.dense.bias"][0] = -100
        weights["encoder.layer.1.output.dense.weight"][:, 0] = 1e4

    folder = save_model(edit=add_a_huge_weight)
    assert (vectors(folder, model_precision="auto") == vectors(folder)).all()


@pytest.mark.parametrize(
    ("model", "why"),
    [
        ({"config": {"model_type": "mpnet"}}, "'mpnet'"),
        ({"config": {"auto_map": {"AutoModel": "mine.Model"}}}, "code of its own"),
        ({"config": {"position_embedding_type": "alibi"}}, "absolute positions"),
        ({"config": {"hidden_size": "big"}}, "config.json is wrong"),
        ({"config": {"num_hidden_layers": 3}}, "weights lack encoder.layer.2"),
        ({"config": {"num_attention_heads": 5}}, "damaged"),
        ({"files": pooled_by({"pooling_mode": "median"})}, "median"),
        ({"files": {"modules.json": [{"type": "mine.Pooling"}]}}, "mine.Pooling"),
        ({"files": {"modules.json": [POOLING | {"path": "../other"}]}}, "modules.json is wrong"),
        ({"edit": lambda it: it["embeddings.LayerNorm.bias"].fill(np.nan)}, "finite"),
    ],
)
def test_a_model_that_cannot_run_says_why_and_names_the_remote_way(
    save_model, embedder, model, why
):
    with pytest.raises(FailedPrecondition, match=f"{why}.*remote endpoint"):
        embedder(save_model(**model))


def test_missing_damaged_and_oversized_files_are_refused(save_model, embedder):
    weights = Path(save_model(), "model.safetensors")
    weights.write_bytes(bytes(2**21))
    with pytest.raises(FailedPrecondition, match="damaged"):
        embedder(str(weights.parent))
    with pytest.raises(FailedPrecondition, match="RANKLOOP_MODEL_MEMORY_MB"):
        embedder(str(weights.parent), model_memory_mb=1)
    weights.rename(weights.with_name("pytorch_model.bin"))
    with pytest.raises(FailedPrecondition, match=r"no model\.safetensors"):
        embedder(str(weights.parent))
    with pytest.raises(FailedPrecondition, match="no such folder"):
        embedder(str(weights))


@pytest.mark.parametrize(("labels", "why"), [(0, "no classifier"), (3, "3 labels")])
def test_only_a_cross_encoder_reranks(save_model, reranker, labels, why):
    with pytest.raises(FailedPrecondition, match=why):
        reranker(save_model(labels=labels))


def test_a_folder_that_is_trained_again_never_serves_an_older_pin(
    save_model, new_catalog, caller, tmp_path
):
    running, restarted = (new_catalog(allowed_models=[str(tmp_path)]) for _ in range(2))
    first = running.project_embedder(save_model(seed=1), caller)
    before = first.embed(TEXTS, "query", caller).vectors
    assert running.project_embedder(save_model(seed=2), caller).digest != first.digest
    after = running.pinned_embedder(first.pin, caller).embed(TEXTS, "query", caller).vectors
    assert (after == before).all()
    with pytest.raises(FailedPrecondition, match="no longer"):
        restarted.pinned_embedder(first.pin, caller)
    save_model(seed=1)
    assert restarted.pinned_embedder(first.pin, caller).pin == first.pin


def test_a_model_for_long_texts_attends_the_same_way(save_model, vectors):
    limit = {"sentence_bert_config.json": {"max_seq_length": 48}}
    long = save_model("long", config={"max_position_embeddings": 8192}, files=limit)
    assert vectors(long) == pytest.approx(vectors(save_model("short")), abs=1e-5)
