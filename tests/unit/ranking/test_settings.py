"""The settings that name a cluster."""

import pytest

from rankloop_ranking.settings import RankingSettings


@pytest.fixture
def load(monkeypatch):
    def with_variables(**variables):
        required = {"database_url": "postgresql://", "service_token": "t" * 16}
        required |= dict.fromkeys(["listen", "ingest_address"], "127.0.0.1:1")
        for name, value in (required | variables).items():
            monkeypatch.setenv(f"RANKLOOP_{name.upper()}", value)
        return RankingSettings.load()

    return with_variables


def test_nodes_are_joined_by_commas(load):
    nodes = ["https://me:p%2Fw@node-1.example:9200", "http://[::1]:9200/behind/a/proxy"]
    assert load(opensearch_url=", ".join(nodes)).opensearch_urls == nodes


@pytest.mark.parametrize(
    "url",
    ["me:hunter2@host", "https://me:hunter2/x@host", "https://me:hunter2#@host", "https://me@host"],
)
def test_a_bad_address_is_refused_without_its_password(load, url):
    with pytest.raises(SystemExit, match="RANKLOOP_OPENSEARCH_URL") as refusal:
        load(opensearch_url=url)
    assert "hunter2" not in str(refusal.value)


def test_new_collections_can_live_in_a_cluster_only_if_there_is_one(load):
    with pytest.raises(SystemExit, match="needs RANKLOOP_OPENSEARCH_URL"):
        load(default_engine="opensearch")
