"""Names and settings: all that is decided before a model is loaded."""

import math

import pytest

from rankloop_common.base_models import ENGLISH_EMBEDDER, MULTILINGUAL_EMBEDDER
from rankloop_common.errors import FailedPrecondition, InvalidArgument
from rankloop_ranking.models import BLEND_RANKER, DEFAULT_RANKER, Caller, Catalog, ModelSettings
from rankloop_ranking.models.files import is_allowed

CALLER = Caller("shop", math.inf)
REMOTE = {"api": "cohere", "url": "http://127.0.0.1:1/v2/rerank", "model": "large"}


@pytest.fixture(scope="module")
def catalog():
    catalog = Catalog(
        ModelSettings(embedders={"text-embedding-005": "a/b"}, rerankers={"large": REMOTE})
    )
    yield catalog
    catalog.close()


@pytest.mark.parametrize(
    ("model_id", "language", "served_by"),
    [
        ("gemini-embedding-001", "en", ENGLISH_EMBEDDER),
        ("text-multilingual-embedding-002", "multi", MULTILINGUAL_EMBEDDER),
        ("text-embedding-004", "pt", MULTILINGUAL_EMBEDDER),
        ("text-embedding-005", "pt", "text-embedding-005"),
        (ENGLISH_EMBEDDER, "pt", ENGLISH_EMBEDDER),
        ("a-slug", "en", None),
    ],
)
def test_a_built_in_embedder_stands_in_only_for_googles(catalog, model_id, language, served_by):
    assert catalog.serving_embedder(model_id, language) == served_by


def test_an_unknown_name_is_refused_with_the_known_ones(catalog):
    with pytest.raises(InvalidArgument, match=ENGLISH_EMBEDDER):
        catalog.embedder("gemini-embedding-001", CALLER)
    with pytest.raises(InvalidArgument, match="large"):
        catalog.reranker("larger", "en", CALLER)


def test_a_language_that_no_default_reads_is_not_reranked_by_one(catalog):
    with pytest.raises(FailedPrecondition, match="'bo'"):
        catalog.reranker(DEFAULT_RANKER, "bo", CALLER)
    assert catalog.reranker("large", "bo", CALLER).name == "large"


def test_the_blend_and_googles_other_names_follow_the_default():
    catalog = Catalog(ModelSettings(rerankers={DEFAULT_RANKER: REMOTE}))
    for name in BLEND_RANKER, "semantic-ranker-default-004":
        assert catalog.reranker(name, "pt", CALLER).pin.source == f"remote:{DEFAULT_RANKER}"
    catalog.close()


def test_a_projects_source_is_refused_unless_the_operator_allowed_it(catalog, tmp_path):
    for source in "stranger/model", str(tmp_path):
        with pytest.raises(FailedPrecondition, match="RANKLOOP_ALLOWED_MODELS"):
            catalog.project_embedder(source, CALLER)


@pytest.mark.parametrize(
    ("source", "allowed"),
    [
        ("acme/tuned", True),
        ("acme/tuned@v2", True),
        ("acme/tuned@refs/pr/1", False),
        ("acme/../other", False),
        ("acmeother/tuned", False),
        ("one/model@v1", True),
        ("one/model@v2", False),
        ("{root}/models/tuned", True),
        ("{root}/models/../private", False),
        ("{root}/models-private", False),
        ("{root}/models/link", False),
        ("{root}/models/\0", False),
        ("", False),
    ],
)
def test_what_an_allowed_pattern_or_folder_covers(tmp_path, source, allowed):
    (tmp_path / "models").mkdir()
    (tmp_path / "models/link").symlink_to(tmp_path)
    rules = ["acme/*", "one/model@v1", f"{tmp_path}/models"]
    assert is_allowed(source.format(root=tmp_path), rules) == allowed


def test_allowing_every_hub_model_allows_no_folder(tmp_path):
    assert not is_allowed(str(tmp_path), ["*"])


@pytest.mark.parametrize(
    "endpoint",
    [
        '{"api": "tei", "url": "http://me:hunter2@127.0.0.1/rerank", "model": "m"}',
        '{"api": "openai", "url": "http://127.0.0.1/", "model": "m", "api_key": "hunter2"}',
        '{"api": "tei", "url": "http://127.0.0.1/", "model": "m", "apikey": "hunter2"}',
        "{'api_key': 'hunter2'}",
    ],
)
def test_a_wrong_endpoint_is_refused_without_showing_its_secret(monkeypatch, endpoint):
    monkeypatch.setenv("RANKLOOP_RERANKERS", f'{{"mine": {endpoint}}}')
    with pytest.raises(SystemExit, match="RANKLOOP_RERANKERS") as refused:
        ModelSettings.load()
    assert "hunter2" not in str(refused.value)
