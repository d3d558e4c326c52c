"""Runs commands in this process, in a new project of the shared stack."""

import json
import secrets
from typing import NamedTuple

import pytest

from rankloop import Client
from rankloop.cli import main


class Ran(NamedTuple):
    status: int
    out: str
    err: str


class Cli:
    def __init__(self, capsys, folder):
        self._capsys, self._folder = capsys, folder

    def run(self, *arguments):
        self._capsys.readouterr()
        return Ran(main([str(each) for each in arguments]), *self._capsys.readouterr())

    def json(self, *arguments):
        ran = self.run(*arguments, "--json")
        assert ran.status == 0, ran.err
        return json.loads(ran.out)

    def fails(self, *arguments):
        """The one line of a failure."""
        ran = self.run(*arguments)
        assert (bool(ran.status), ran.out, ran.err.count("\n")) == (True, "", 1), ran
        return ran.err

    def file(self, name, content):
        """`content` is bytes, text, or records for JSON Lines."""
        if isinstance(content, list):
            content = "".join(f"{json.dumps(record)}\n" for record in content)
        path = self._folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def index(self, path, *options, name="docs"):
        return self.json("index", path, "--collection", name, "--language", "en", *options)


@pytest.fixture
def client(stack, monkeypatch):
    """The commands use its key too, which is tied to its project."""
    project = f"cli-{secrets.token_hex(4)}"
    with Client(stack.url, stack.api_key) as operator:
        operator.projects.create(project)
        key = operator.keys.create("a test", "all", project).api_key
    monkeypatch.setenv("RANKLOOP_URL", stack.url)
    monkeypatch.setenv("RANKLOOP_API_KEY", key)
    with Client() as own:
        yield own


@pytest.fixture
def operator(stack, client):
    """The operator's own key, in the same project."""
    with Client(stack.url, stack.api_key, project=client.scope.project) as own:
        yield own


@pytest.fixture
def cli(client, capsys, tmp_path):
    return Cli(capsys, tmp_path)
