"""An account of the test's own on the shared stack, and the command line pointed at it."""

import json
import secrets
from pathlib import Path

import pytest

from rankloop import Client
from rankloop.cli import main

EXAMPLES = Path(__file__).parents[3] / "docs/examples"


class Team:
    """Runs commands in this process. `out` and `err` hold what the last one printed."""

    examples = EXAMPLES

    def __init__(self, client, capsys):
        self.client, self._capsys = client, capsys

    def run(self, *arguments):
        dataset = [] if arguments[0] == "index" else ["--dataset", self.client.scope.dataset_id]
        status = main([*map(str, [*arguments, *dataset])])
        self.out, self.err = self._capsys.readouterr()
        return status

    def json(self, *arguments):
        assert self.run(*arguments, "--json") == 0, self.err
        return json.loads(self.out)

    def review(self, query, shown, **choice):
        """Reports results, given as (external id, text), and promotes them if there is a choice."""
        event_id = secrets.token_hex(8)
        results = [
            {"rank": rank, "text": text, "metadata": {"external_id": id} if id else {}}
            for rank, (id, text) in enumerate(shown, 1)
        ]
        model = self.client.collection("shop").layout().model
        self.client.events.send(
            {"event_id": event_id, "model": model, "query": query, "results": results}
        )
        return self.client.events.promote(event_id, 1, **choice) if choice else None


@pytest.fixture(scope="module")
def account(stack):
    """A new account with a project `default`. The environment holds its key."""
    with Client(stack.url, stack.api_key) as operator:
        key = operator.accounts.create(f"loop-{secrets.token_hex(6)}").api_key
    with Client(stack.url, key) as client, pytest.MonkeyPatch.context() as patch:
        client.projects.create("default")
        patch.setenv("RANKLOOP_URL", stack.url)
        patch.setenv("RANKLOOP_API_KEY", key)
        yield client


@pytest.fixture(scope="module")
def shop(account):
    fields = ["--text-fields", "name,description", "--language", "en"]
    assert main(["index", str(EXAMPLES / "products.csv"), "--collection", "shop", *fields]) == 0


@pytest.fixture
def team(account, shop, capsys):
    """With the collection `shop` and an empty dataset."""
    with Client(dataset=account.datasets.create("reviews").id) as client:
        capsys.readouterr()
        yield Team(client, capsys)
