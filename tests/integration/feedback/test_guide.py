"""The examples of the feedback guide and the export page run as they stand."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from rankloop_api import ok

DOCS = Path(__file__).parents[3] / "docs"


def examples(language, *pages):
    text = "".join((DOCS / page).read_text() for page in pages)
    return "\n".join(re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE))


@pytest.fixture
def run(stack, ds, tmp_path, with_curl):
    def run(*command):
        variables = {"RANKLOOP_API_KEY": ds.project.owner.key, "DATASET": ds.name, "NO_PROXY": "*"}
        environment = stack.client_environment(**with_curl) | variables
        done = subprocess.run(
            command, env=environment, cwd=tmp_path, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def test_the_rest_examples(run, ds, tmp_path):
    printed = run("bash", "-euc", examples("sh", "feedback.md", "export.md"))
    assert '"detail"' not in printed
    exported = (tmp_path / "pairs.jsonl").read_text()
    assert json.loads(exported) == json.loads(examples("jsonl", "feedback.md"))
    assert len((tmp_path / "events.jsonl").read_text().splitlines()) == 1
    assert [pair["tags"] for pair in ds.pairs(origin="manual")] == [["faq"]]
    assert ok(ds.get("/retrieval-settings"))["workflow"]["retained_events"] == 1


def test_the_grpc_example(run):
    printed = run(sys.executable, "-c", examples("python", "feedback.md"))
    assert json.loads(printed) == json.loads(examples("jsonl", "feedback.md"))
