"""The review service: through the gateway, or in this process with a database of its own."""

from pathlib import Path

import pytest

import rankloop_review
from contract.feedback.conftest import ds, new_dataset, operator, owner, project  # noqa: F401
from rankloop_common.database import Database
from rankloop_common.settings import ServiceSettings
from rankloop_review.feed.peer import Feed


@pytest.fixture(scope="session")
def db(new_database):
    """Review's tables, which no running service writes to."""
    database = Database(new_database())
    database.migrate(Path(rankloop_review.__file__).with_name("migrations"))
    yield database
    database.engine.dispose()


@pytest.fixture(scope="session")
def feed(stack):
    """The stack's ingest."""
    settings = ServiceSettings(service_token=stack.service_token, listen="", database_url="")
    peer = Feed(stack.addresses("ingest")[0], settings)
    with peer.channel:
        yield peer
