"""Review through the gateway: a small deployment against large ones, then import and export.

python benchmarks/review.py DATA [--events 100000] [--datasets 100] [--pairs 100000]

DATA holds the BEIR set `cranfield`, whose texts make the events and pairs. Three stacks run side by
side: one with 10,000 events, one with all the events in one dataset, and one with them spread out.
"""

import argparse
import csv
import io
import json
import random
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import psycopg
from harness import Stack, cranfield, headline, interleave, print_table, running_stack

from rankloop_common.base_models import ENGLISH_EMBEDDER

SMALL = 10_000
BATCH = 50


@dataclass
class Deployment:
    stack: Stack
    datasets: list[str]
    events_each: int

    def fill(self, queries: list[str], passages: list[str]) -> None:
        pick = random.Random(1)
        for dataset in self.datasets:
            for start in range(0, self.events_each, BATCH):
                events = [
                    {
                        "event_id": f"e{number}",
                        "model": ENGLISH_EMBEDDER,
                        "query": f"{pick.choice(queries)[:60]} #{number}#",
                        "results": [
                            {"rank": rank, "text": f"{rank} {text[:200]}"}
                            for rank, text in enumerate(pick.sample(passages, 5), 1)
                        ],
                    }
                    for number in range(start, min(start + BATCH, self.events_each))
                ]
                path = f"/api/v1/{dataset}/retrieval-events/batch"
                self.stack.call("POST", path, {"events": events})
            self.stack.call("GET", f"/api/v1/{dataset}/retrieval-settings")
        # Autovacuum would otherwise do this in the middle of the timings.
        for service in ("ingest", "review"):
            with psycopg.connect(self.stack.database_url(service), autocommit=True) as connection:
                connection.execute("VACUUM ANALYZE")

    def call(self, method: str, path: str, body: object, turn: int) -> None:
        """Each turn takes another event, far from the last one."""
        dataset = self.datasets[turn % len(self.datasets)]
        number = turn // len(self.datasets) * 7919 % self.events_each
        self.stack.call(method, f"/api/v1/{dataset}/{path.format(number)}", body)


def compare(deployments: dict[str, Deployment], turns: int) -> None:
    labels = {"expected_revision": 1, "kept_ranks": [1, 3], "negative_mode": "auto"}
    routes = {
        "Inbox page": ("GET", "retrieval-events", None),
        "Detail": ("GET", "retrieval-events/e{}", None),
        "Promotion": ("POST", "retrieval-events/e{}/promote", labels),
        "Settings": ("GET", "retrieval-settings", None),
        "`q`, one match": ("GET", "retrieval-events?q=%23{}%23", None),
        "`q`, a common word": ("GET", "retrieval-events?q=boundary", None),
        "`q`, two letters": ("GET", "retrieval-events?q=qu", None),
    }
    rows = []
    for name, route in routes.items():
        sides = {label: partial(each.call, *route) for label, each in deployments.items()}
        timings = interleave(sides, range(turns // 5 if "`q`" in name else turns), warm_up=5)
        small = next(iter(timings.values())).p50_ms
        for label, each in timings.items():
            rows.append([name, label, each.p50_ms, each.p99_ms, f"{each.p50_ms / small:.2f}x"])
        if "`q`" not in name:
            worst = max(each.p50_ms for each in list(timings.values())[1:]) / small
            work = f"{name}, {list(timings)[1].split()[0]} events"
            headline(work, f"itself at {SMALL:,}", f"{worst:.2f}x", "at most 1.5x the time")
    print_table("Review", ["Call", "Events", "p50 ms", "p99 ms", "Of the small"], rows)


def peak_megabytes(stack: Stack) -> int:
    pid = json.loads((stack.folder / "processes.json").read_text())["review-0"]["pid"]
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) // 1024


def move_data(small: Deployment, count: int, queries: list[str], passages: list[str]) -> None:
    stack, pick, rows = small.stack, random.Random(2), []
    dataset = f"/api/v1/{stack.new_dataset()}"

    def measure(name: str, records: int, work: Callable[[], None]) -> None:
        started = time.perf_counter()
        work()
        seconds = time.perf_counter() - started
        rows.append([name, records, seconds, records / seconds, peak_megabytes(stack)])
        if name == "Export `jsonl`":
            headline(name, "", f"{records / seconds:,.0f} pairs a second", "50,000")

    def upload(files: list[bytes]) -> None:
        for file in files:
            report = stack.http.post(f"{dataset}/training-pairs/import", content=file).json()
            assert report["refused"] == 0, report

    def download(path: str) -> None:
        with stack.http.stream("GET", path) as response:
            assert sum(map(len, response.iter_raw())) == int(response.headers["x-total-bytes"])

    def make_file(numbers: range) -> bytes:
        triplets = [
            (
                f"{queries[number // 2 % len(queries)][:60]} {number // 2}",
                *(f"{text[:270]} {number}" for text in pick.sample(passages, 2)),
            )
            for number in numbers
        ]
        file = io.StringIO()
        csv.writer(file).writerows([("anchor", "positive", "negative"), *triplets])
        return file.getvalue().encode()

    # Small files, so that the service's peak memory can show what an export takes.
    files = [make_file(range(count)[start : start + 10_000]) for start in range(0, count, 10_000)]
    measure("Import CSV", count, partial(upload, files))
    measure("Import it again", count, partial(upload, files))
    for format in ("jsonl", "csv", "swift", "flagembedding", "beir"):
        path = f"{dataset}/training-export?format={format}"
        measure(f"Export `{format}`", count, partial(download, path))
    search = partial(stack.call, "GET", f"{dataset}/training-pairs?q=boundary")
    measure("Search pairs by `q`", count, search)
    path = f"/api/v1/{small.datasets[0]}/retrieval-export"
    measure("Export events", small.events_each, partial(download, path))
    print_table("Import and export", ["Work", "Records", "Seconds", "A second", "Peak MB"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--events", type=int, default=100_000, help="in each large deployment")
    parser.add_argument("--datasets", type=int, default=100, help="to spread them over")
    parser.add_argument("--pairs", type=int, default=100_000, help="to import and export")
    parser.add_argument("--turns", type=int, default=200, help="of each call")
    options = parser.parse_args()
    texts = cranfield(options.data)
    sizes = {
        f"{SMALL:,}": (SMALL, 1),
        f"{options.events:,} in one dataset": (options.events, 1),
        f"{options.events:,} in {options.datasets:,}": (options.events, options.datasets),
    }
    with ExitStack() as stacks:
        deployments = {}
        for label, (events, spread) in sizes.items():
            stack = stacks.enter_context(running_stack())
            datasets = [stack.new_dataset() for _ in range(spread)]
            deployments[label] = Deployment(stack, datasets, events // spread)
            deployments[label].fill(*texts)
        compare(deployments, options.turns)
        move_data(deployments[f"{SMALL:,}"], options.pairs, *texts)


if __name__ == "__main__":
    main()
