"""Downloads, pins and `pull`, with the real hub client and a stand-in hub."""

import hashlib
import shutil
from pathlib import Path

import pytest
from huggingface_hub import constants, hf_hub_download

from rankloop_common.base_models import ENGLISH_EMBEDDER
from rankloop_common.errors import FailedPrecondition
from rankloop_ranking.models import DEFAULT_RANKER, ModelSettings, pull

FIRST, SECOND = "1" * 40, "2" * 40


class Hub:
    """Serves the same commits for every model's name. The last is its main branch."""

    def __init__(self, cache):
        self.cache, self.commits = cache, {}

    def answer(self, request):
        parts = request.path.partition("?")[0].split("/")
        asked = next((it for it in parts if len(it) == 40 and it.isdigit()), None)
        commit = asked or next(reversed(self.commits), None)
        if commit not in self.commits:
            return 404, {}, ("x-error-code", "RevisionNotFound")
        files = {it.name: it.read_bytes() for it in Path(self.commits[commit]).iterdir()}
        tags = {name: hashlib.sha1(content).hexdigest() for name, content in files.items()}
        if "resolve" in parts:
            return 200, files[parts[-1]], ("etag", tags[parts[-1]]), ("x-repo-commit", commit)
        if "tree" in parts:
            return 200, [
                {"type": "file", "path": name, "size": len(content), "oid": tags[name]}
                for name, content in files.items()
            ]
        return 200, {"id": "acme/model", "sha": commit}


@pytest.fixture
def hub(server, tmp_path, monkeypatch):
    hub = Hub(tmp_path / "cache")
    server.answer = hub.answer
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, server.url)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "ENDPOINT", server.url)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(hub.cache))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    return hub


def downloaded(server):
    return {it.path.rpartition("/")[2] for it in server.requests if "/resolve/" in it.path}


def test_only_data_files_are_downloaded_and_only_once(hub, server, save_model, new_catalog, caller):
    hub.commits[FIRST] = save_model(files={"pytorch_model.bin": 0, "modeling.py": 0})
    pin = new_catalog().embedder(ENGLISH_EMBEDDER, caller).pin
    assert pin.source == f"{ENGLISH_EMBEDDER}@{FIRST}"
    assert downloaded(server) == {"config.json", "tokenizer.json", "model.safetensors"}
    server.requests.clear()
    assert new_catalog().embedder(ENGLISH_EMBEDDER, caller).pin == pin
    assert new_catalog().pinned_embedder(pin, caller).pin == pin
    assert server.requests == []


def test_a_part_that_another_program_cached_is_completed(hub, save_model, new_catalog, caller):
    hub.commits[FIRST] = save_model(files={"sentence_bert_config.json": {"max_seq_length": 20}})
    for name in "config.json", "tokenizer.json", "model.safetensors":
        hf_hub_download(ENGLISH_EMBEDDER, name)
    assert new_catalog().embedder(ENGLISH_EMBEDDER, caller).token_limit == 20


def test_no_weights_are_fetched_for_a_model_that_cannot_run(
    hub, server, save_model, new_catalog, caller
):
    hub.commits[FIRST] = save_model(config={"model_type": "qwen3"})
    with pytest.raises(FailedPrecondition, match=r"qwen3.*remote endpoint"):
        new_catalog(allowed_models=["acme/*"]).project_embedder("acme/model", caller)
    assert downloaded(server) == {"config.json"}


def test_a_pin_outlives_a_new_upload_on_a_new_machine(hub, save_model, new_catalog, caller):
    hub.commits[FIRST] = save_model("first", seed=1)
    first = new_catalog().embedder(ENGLISH_EMBEDDER, caller)
    hub.commits[SECOND] = save_model("second", seed=2)
    shutil.rmtree(hub.cache)
    later = new_catalog()
    assert later.embedder(ENGLISH_EMBEDDER, caller).digest != first.digest
    found, expected = (
        it.embed(["text"], "query", caller).vectors
        for it in (later.pinned_embedder(first.pin, caller), first)
    )
    assert (found == expected).all()


def test_a_pin_whose_commit_is_gone_takes_only_the_same_files(hub, save_model, new_catalog, caller):
    hub.commits[FIRST] = save_model("first", seed=1)
    pin = new_catalog().embedder(ENGLISH_EMBEDDER, caller).pin
    hub.commits = {SECOND: save_model("second", seed=1, files={"README.md": "A new card"})}
    shutil.rmtree(hub.cache)
    assert new_catalog().pinned_embedder(pin, caller).digest == pin.digest
    hub.commits = {SECOND: save_model("third", seed=2)}
    shutil.rmtree(hub.cache)
    with pytest.raises(FailedPrecondition, match="no longer"):
        new_catalog().pinned_embedder(pin, caller)


def test_another_language_never_falls_back_on_the_english_reranker(
    hub, save_model, new_catalog, caller
):
    hub.commits[FIRST] = save_model(labels=1)
    catalog = new_catalog()
    catalog.reranker(DEFAULT_RANKER, "en", caller)
    hub.commits.clear()
    with pytest.raises(FailedPrecondition, match="couldn't be downloaded"):
        catalog.reranker(DEFAULT_RANKER, "pt", caller)


def test_a_pulled_folder_can_be_moved_and_needs_no_hub(
    hub, server, save_model, new_catalog, caller, tmp_path
):
    hub.commits[FIRST] = save_model(labels=1)
    named = {"embedders": {"mine": "acme/named"}, "allowed_models": ["acme/*"]}
    assert f"acme/named@{FIRST}" in pull(tmp_path / "pulled", ModelSettings(**named), ["acme/also"])
    server.requests.clear()
    offline = new_catalog(model_dir=(tmp_path / "pulled").rename(tmp_path / "moved"), **named)
    assert len(offline.reranker(DEFAULT_RANKER, "pt", caller).score("q", ["a"], caller)) == 1
    assert (
        offline.embedder("mine", caller).digest
        == offline.project_embedder("acme/also", caller).digest
    )
    with pytest.raises(FailedPrecondition, match="rankloop models pull"):
        offline.project_embedder("acme/other", caller)
    assert server.requests == []
