"""The fixtures of every tier. They run the real parts: PostgreSQL, the services and Envoy."""

import os
import secrets
from contextlib import ExitStack

import psycopg
import pytest

from rankloop.stack import postgres, programs
from rankloop.stack.data_folder import DataFolder
from rankloop.stack.databases import Server, provision
from support import opensearch
from support.stacks import Stack

pytest.register_assert_rewrite("support.oracle")


def pytest_addoption(parser):
    parser.addoption(
        "--engine",
        choices=["memory", "opensearch"],
        default="memory",
        help="where the shared stack's collections live",
    )


@pytest.fixture(scope="session")
def cluster():
    """Three nodes of OpenSearch, with default settings and no k-NN plugin."""
    with opensearch.running(nodes=3, java_options=opensearch.QUICK_TO_START) as nodes:
        nodes.wait_until_green()
        yield nodes


@pytest.fixture(scope="session")
def stack(tmp_path_factory, request):
    """One `rankloop up` for the whole suite: default settings, two replicas of each service.

    Work in an account, project or collection of your own. See `support.stacks.Stack` for:

    - `url` (REST), `address` (gRPC), `api_key` (the operator's), `credentials_path`, `data_dir`,
      `service_token`, `log()` and `client_environment()`;
    - `database("review")`, a superuser's connection, and `database_url("review")`;
    - `restart("review")`, `kill("review-0")`, `with down("review")` and `with frozen("ingest")`.
    """
    variables = {}
    if request.config.getoption("engine") == "opensearch":
        variables = {
            "RANKLOOP_OPENSEARCH_URL": request.getfixturevalue("cluster").url,
            "RANKLOOP_OPENSEARCH_SHARDS": "2",
            "RANKLOOP_DEFAULT_ENGINE": "opensearch",
        }
    shared = Stack(tmp_path_factory.mktemp("stack") / "data", 2, variables)
    try:
        yield shared.start()
    finally:
        shared.stop()


@pytest.fixture(scope="session")
def replicated(stack):
    """The same stack, for a test that relies on its two replicas of each service.

    The gateway spreads calls over them, and `addresses("ranking")` gives each one's gRPC address.
    """
    return stack


def _stack_factory(tmp_path_factory):
    with ExitStack() as cleanup:

        def new(replicas=1, start=True, **variables):
            private = Stack(tmp_path_factory.mktemp("stack") / "data", replicas, variables)
            cleanup.callback(private.stop)
            return private.start() if start else private

        yield new


@pytest.fixture
def new_stack(tmp_path_factory):
    """Makes a private stack, which lasts for the test: `new_stack(RANKLOOP_THREADS="2")`.

    It takes several seconds, so use `stack` if its settings will do.
    """
    yield from _stack_factory(tmp_path_factory)


@pytest.fixture(scope="module")
def new_module_stack(tmp_path_factory):
    """Like `new_stack`, for a fixture that a module's tests share."""
    yield from _stack_factory(tmp_path_factory)


@pytest.fixture(scope="session")
def postgres_url(tmp_path_factory):
    """The superuser's URL of a PostgreSQL with no services, for tests that need only a database."""
    folder = DataFolder(tmp_path_factory.mktemp("postgres"))
    with postgres.running(folder, max_connections=200) as server:
        url = postgres.admin_url(folder, server.address)
        Server(url).wait(server.check)
        yield url


@pytest.fixture(scope="session")
def new_database(postgres_url):
    """Makes an empty database, set up as a service's is, and returns its owner's URL."""

    def new():
        url = Server(postgres_url).new_url(secrets.token_hex(6))
        with psycopg.connect(postgres_url, autocommit=True) as admin:
            provision(admin, [url])
        return url

    return new


@pytest.fixture(scope="session")
def with_curl():
    """Variables under which a shell has a recent `curl`, which the machine may lack."""
    return {"PATH": f"{programs.installed('curl', '8')}{os.pathsep}{os.environ['PATH']}"}


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _refuse_skips((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _refuse_skips((yield))


def _refuse_skips(report):
    """A test that didn't run has shown nothing, so it fails the run."""
    if report.skipped:
        report.outcome = "failed"
        report.longrepr = f"Tests may not be skipped: {report.longrepr}"
        vars(report).pop("wasxfail", None)
    return report
