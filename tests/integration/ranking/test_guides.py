"""The examples in the search guides run as they are written."""

import json
import re
import subprocess
import sys
from pathlib import Path

DOCS = Path(__file__).parents[3] / "docs"


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


def test_the_guide_finds_the_running_shoes_and_googles_client_connects(
    stack, built_in_model, with_curl
):
    def run(*command):
        environment = stack.client_environment(no_proxy="*", NO_GCE_CHECK="True", **with_curl)
        return subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE).stdout

    steps = [step for step in examples("search.md", "sh") if "api " in step]
    replies = run("bash", "-ec", "echo\n".join(steps)).decode().splitlines()
    _, _, searched, indexed = (json.loads(reply) for reply in replies if reply)
    [found] = searched["results"]
    assert found["results"][0]["dataObject"]["dataObjectId"] == "trainer" and indexed["done"]

    over_rest, over_grpc = examples("from-google.md", "python")
    listing = over_rest[over_rest.index("for collection in") :]
    printed = run(sys.executable, "-c", over_rest + over_grpc + listing)
    assert printed.count(b"/collections/goods\n") == 2
