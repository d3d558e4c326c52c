"""Tests that need a real OpenSearch. `make test-cluster` runs them."""

import pytest

from rankloop import Client
from rankloop_api import Account
from support.ranking_api import Api
from support.relay import Relay
from support.stacks import Stack


@pytest.fixture(scope="package")
def relay(cluster):
    with Relay(cluster.urls[0]) as server:
        yield server
        server.shutdown()


@pytest.fixture(scope="package")
def relayed(tmp_path_factory, relay):
    """Two replicas with little memory, whose new collections live there, and which reach the
    cluster through the relay."""
    variables = {
        "RANKLOOP_OPENSEARCH_URL": relay.url.replace("//", "//searcher:hunter2@"),
        "RANKLOOP_INDEX_MEMORY_MB": "4",
    }
    stack = Stack(tmp_path_factory.mktemp("stack") / "data", 2, variables)
    try:
        yield stack.start()
    finally:
        stack.stop()


@pytest.fixture
def api(relayed):
    return Api(Account.operator_of(relayed).new_account().new_project())


@pytest.fixture
def engine_of(api):
    with Client(api.url, api.key, project=api.project.slug) as client:
        yield lambda collection: client.collection(collection.id).engine


@pytest.fixture
def index_of(relayed):
    """The name of the index that serves a collection."""

    def name(collection):
        query = """SELECT i.id FROM cluster_indexes i JOIN collections c ON uid = collection_uid
            WHERE c.id = %s AND role = 'serving'"""
        with relayed.database("ranking") as db:
            return f"rankloop-{db.execute(query, [collection.id]).fetchone()[0]}"

    return name
