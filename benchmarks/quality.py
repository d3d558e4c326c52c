"""nDCG@10 of each step of the search, through the gateway, on each BEIR set in a folder.

    python benchmarks/quality.py DATA

It embeds every corpus and reranks 50 results a query: about five minutes on two cores.
"""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from harness import Stack, print_table, running_stack

LANGUAGES = {"faquad": "pt"}
"""`rankloop index` detects that of any other set."""


def rankloop(stack: Stack, *arguments: object) -> Any:
    """The JSON answer of a command that must succeed."""
    command = [sys.executable, "-m", "rankloop", *map(str, arguments), "--json"]
    variables = os.environ | {"RANKLOOP_URL": stack.url, "RANKLOOP_API_KEY": stack.key}
    done = subprocess.run(command, env=variables, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return json.loads(done.stdout)


def index(stack: Stack, folder: Path) -> None:
    """Into a collection with the folder's name, which serves the default blend."""
    language = ["--language", LANGUAGES[folder.name]] if folder.name in LANGUAGES else []
    rankloop(stack, "index", folder, "--collection", folder.name, *language)
    rankloop(stack, "tune", folder.name, "--reset")


def measure(stack: Stack, folder: Path, queries: int) -> None:
    scores = rankloop(stack, "evaluate", folder.name, "--beir", folder, "--max-queries", queries)
    rows = [
        [name, f"{row['ndcg@10']:.3f}", "{:.3f} to {:.3f}".format(*row["intervals"]["ndcg@10"])]
        for name, row in scores.items()
    ]
    title = f"{folder.name}, {scores['fused']['queries']} queries"
    print_table(title, ["Ranking", "nDCG@10", "95% interval"], rows)


def on_each_set(work: Callable[[Stack, Path, int], None], description: str | None) -> None:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="a BEIR folder, or a folder of them")
    parser.add_argument("--queries", type=int, default=225, help="at most this many of a set")
    parser.add_argument("--data-dir", type=Path, help="keeps the indexed sets between runs")
    options = parser.parse_args()
    folders = sorted(path.parent for path in options.data.resolve().rglob("corpus.jsonl"))
    if not folders:
        parser.error(f"{options.data} holds no BEIR folder")
    # Quality is measured here, so a slow machine may take its time.
    with running_stack(options.data_dir, rerank_seconds="55") as stack:
        for folder in folders:
            index(stack, folder)
            work(stack, folder, options.queries)


if __name__ == "__main__":
    on_each_set(measure, __doc__)
