"""Runs the walk-through's commands as they stand on its page."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

DOCS = Path(__file__).parents[3] / "docs"
SHELLS = {"sh": ["sh", "-ec"], "python": [sys.executable, "-c"]}


def test_the_walkthrough_ends_in_a_tuned_search(account, tmp_path):
    shutil.copytree(DOCS / "examples", tmp_path / "docs/examples")
    variables = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    blocks = re.findall(r"```(\w+)\n(.*?)```", (DOCS / "walkthrough.md").read_text(), re.DOTALL)

    printed = ""
    for language, code in blocks:
        done = subprocess.run(
            [*SHELLS[language], code], cwd=tmp_path, env=variables, capture_output=True, text=True
        )
        assert done.returncode == 0, code + done.stderr
        printed += done.stdout

    assert "Queries: 50. Left out, with nothing relevant: 0. Labels not found: 0" in printed
    assert "Power bank" in printed.partition("the learnt blend is now served")[2]
    assert len((tmp_path / "pairs.jsonl").read_text().splitlines()) == 50
