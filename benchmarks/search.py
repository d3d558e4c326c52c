"""Loading and hybrid search through the gateway, against LanceDB in process, and pgvector.

python benchmarks/search.py --peers PYTHON [--objects 100000] [--queries 100]

A hybrid search is a vector and a text search of 50 each, fused, and the best 50 with their data.
Loading ends when a hybrid search has been answered and every index is built. Recall is the
vector search's. A new replica is timed to the answer of its first hybrid search, which loads the
collection. Without --peers, only rankloop is measured.
"""

import argparse
import json
import os
import tempfile
import threading
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain, islice
from pathlib import Path
from subprocess import PIPE, Popen
from typing import Any

import psycopg
import search_data
import search_pgvector
from harness import Stack, Timings, headline, interleave, print_table, running_stack
from search_data import BUCKETS, DIMENSIONS, SCHEMA, TEXT_FIELDS, TOP_K, Batch, Query

from rankloop.ranking.v1.data_object_pb2 import BatchCreateDataObjectsRequest
from rankloop.ranking.v1.data_object_pb2_grpc import DataObjectServiceStub
from rankloop.ranking.v1.search_pb2 import TextSearch, VectorSearch
from rankloop.ranking.v1.search_service_pb2 import (
    BatchSearchDataObjectsRequest,
    SearchDataObjectsRequest,
)
from rankloop.ranking.v1.search_service_pb2_grpc import DataObjectSearchServiceStub
from rankloop_ranking.index.memory.dense import MIN_TRAINED

BOUNDS = [BUCKETS, BUCKETS // 2, BUCKETS // 10, BUCKETS // 100]
TARGETS = {BUCKETS: "2x", BUCKETS // 100: "4x"}
LONG_TURN = 20
WRITERS = 2
BATCHES_AT_ONCE = 50
TRAINED = "SELECT 1 FROM trainings"


class Rankloop:
    def __init__(self, stack: Stack, count: int) -> None:
        self.stack, self.count = stack, count
        self.name = f"{stack.location}/collections/objects-{count}"
        self.searches = DataObjectSearchServiceStub(stack.channel)
        self.objects = DataObjectServiceStub(stack.channel)

    def load(self, query: Query) -> float:
        """Seconds, without making the requests, as the peer's are without making its table."""
        parent, _, own_id = self.name.rpartition("/")
        collection = {
            "data_schema": SCHEMA,
            "vector_schema": {"v": {"dense_vector": {"dimensions": DIMENSIONS}}},
            "labels": {"text-match": "any"},
        }
        self.stack.call("POST", f"/v1beta/{parent}?collection_id={own_id}", collection)
        requests, seconds = map(self._request, search_data.batches(self.count)), 0.0
        with ThreadPoolExecutor(WRITERS) as pool:
            while some := list(islice(requests, BATCHES_AT_ONCE)):
                started = time.perf_counter()
                list(pool.map(self._write, some))
                seconds += time.perf_counter() - started
        started = time.perf_counter()
        self.stack.call("POST", f"/v1beta/{self.name}/indexes?index_id=v", {"index_field": "v"})
        self.hybrid(query, 1)
        with psycopg.connect(self.stack.database_url("ranking"), autocommit=True) as database:
            while self.count >= MIN_TRAINED and not database.execute(TRAINED).fetchall():
                time.sleep(0.05)
        return seconds + time.perf_counter() - started

    def hybrid(self, query: Query, bound: int) -> float:
        started = time.perf_counter()
        words = TextSearch(search_text=query.text, data_field_names=TEXT_FIELDS, **_cut(bound))
        request = BatchSearchDataObjectsRequest(
            parent=self.name,
            searches=[{"vector_search": _by_vector(query, bound)}, {"text_search": words}],
            combine={
                "ranker": {"rrf": {}},
                "output_fields": {"data_fields": ["*"]},
                "top_k": TOP_K,
            },
        )
        self.searches.BatchSearchDataObjects(request, metadata=self.stack.metadata)
        return time.perf_counter() - started

    def amid_writes(self, asked: list[Query], size: int) -> Timings:
        """Hybrid searches while another client creates batches of this size, without pause."""
        done = threading.Event()
        [batch] = search_data.batches(size, seed=2)
        request = self._request(batch)

        def write() -> None:
            while not done.is_set():
                for one in request.requests:
                    one.data_object_id = uuid.uuid4().hex
                self._write(request)

        with ThreadPoolExecutor(1) as pool:
            writing = pool.submit(write)
            try:
                return Timings([self.hybrid(query, BUCKETS) for query in asked])
            finally:
                done.set()
                writing.result()

    def neighbours(self, query: Query, bound: int) -> list[str]:
        request = SearchDataObjectsRequest(parent=self.name, vector_search=_by_vector(query, bound))
        reply = self.searches.SearchDataObjects(request, metadata=self.stack.metadata)
        return [found.data_object.data_object_id for found in reply.results]

    def _request(self, batch: Batch) -> BatchCreateDataObjectsRequest:
        request = BatchCreateDataObjectsRequest(parent=self.name)
        for key, data, vector in zip(*batch, strict=True):
            made = request.requests.add(data_object_id=key).data_object
            made.data.update(data)
            made.vectors["v"].dense.values.extend(vector.tolist())
        return request

    def _write(self, request: BatchCreateDataObjectsRequest) -> None:
        self.objects.BatchCreateDataObjects(request, metadata=self.stack.metadata)


def _cut(bound: int) -> dict[str, Any]:
    return {"top_k": TOP_K, "filter": {"bucket": {"$lt": bound}} if bound < BUCKETS else None}


def _by_vector(query: Query, bound: int) -> VectorSearch:
    return VectorSearch(search_field="v", vector={"values": query.vector.tolist()}, **_cut(bound))


class Peer:
    def __init__(self, process: Popen[str], count: int) -> None:
        self.process, self.count = process, count

    def load(self, query: Query) -> float:
        return float(self._ask("load", self.count)) + self.hybrid(query, 1)

    def hybrid(self, query: Query, bound: int) -> float:
        return float(self._ask("hybrid", query.text, query.vector.tolist(), bound))

    def neighbours(self, query: Query, bound: int) -> list[str]:
        return list(self._ask("neighbours", query.vector.tolist(), bound))

    def _ask(self, *request: object) -> Any:
        assert self.process.stdin and self.process.stdout
        print(json.dumps(request), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())


@contextmanager
def running_peer(python: Path, count: int) -> Iterator[Peer]:
    command = [python, Path(__file__).with_name("search_peer.py")]
    quiet = os.environ | {"LANCE_LOG": "error", "LANCEDB_LOG": "error"}  # Else each search warns.
    with Popen(command, stdin=PIPE, stdout=PIPE, text=True, env=quiet) as run:
        yield Peer(run, count)


def take_turns(
    sides: dict[str, Rankloop | Peer], asked: list[Query], bound: int, size: int
) -> dict[str, Timings]:
    """With one query a turn, each starts on caches that the other side has just filled."""

    def turn(side: Rankloop | Peer, some: list[Query]) -> list[float]:
        return [side.hybrid(query, bound) for query in some]

    turns = {name: partial(turn, side) for name, side in sides.items()}
    timings = interleave(
        turns, [asked[:5], *(asked[n : n + size] for n in range(5, len(asked), size))]
    )
    # Each side times itself, which leaves the pipe to the peer out.
    return {name: Timings(list(chain(*own.results))) for name, own in timings.items()}


def compare(
    sides: dict[str, Rankloop | Peer], count: int, asked: list[Query]
) -> tuple[float, float]:
    """Gives our median milliseconds and our recall, without a filter."""
    loads = {name: side.load(asked[0]) for name, side in sides.items()}
    if len(sides) > 1 and isinstance(ours := sides["rankloop"], Rankloop):
        loads["pgvector"] = search_pgvector.load(ours.stack, count)
    for peer in list(loads)[1:]:
        headline(f"Load {count:,} objects", peer, f"{loads[peer] / loads['rankloop']:.2f}x", "2x")
    print_table(
        f"Load and index {count:,} objects",
        ["Side", "Seconds", "Over rankloop's"],
        [[name, seconds, seconds / loads["rankloop"]] for name, seconds in loads.items()],
    )
    truth, rows = search_data.true_neighbours(count, asked, BOUNDS), []
    for bound in BOUNDS:
        times, sustained = (take_turns(sides, asked, bound, size) for size in (1, LONG_TURN))
        for name, own in times.items():
            found = [sides[name].neighbours(query, bound) for query in asked]
            ratios = [each[name].total / each["rankloop"].total for each in (times, sustained)]
            recall = search_data.recall(found, truth[bound])
            rows.append([f"{bound / BUCKETS:.0%}", name, own.p50_ms, own.p99_ms, *ratios, recall])
        if len(sides) > 1 and bound in TARGETS:
            (*_, our_recall), (passing, peer, _, _, *ratios, recall) = rows[-2:]
            quality = f"Recall@50: {our_recall:.3f}; {recall:.3f} for {peer}"
            for size, ratio in zip((1, LONG_TURN), ratios, strict=True):
                work = f"Hybrid search of {count:,}, {passing} passing, {size} a turn"
                headline(work, peer, f"{ratio:.2f}x", TARGETS[bound], quality)
    ratio_names = ["Time over rankloop's", f"In turns of {LONG_TURN}"]
    header = ["Passing", "Side", "p50, ms", "p99, ms", *ratio_names, "Recall@50"]
    print_table(f"Hybrid search of {count:,} objects", header, rows)
    _, _, median, *_, recall = rows[0]
    return median, recall


def warm_up(stack: Stack) -> None:
    """The default models load at start-up, which would take the cores from the loading."""
    body = {"query": "a", "records": [{"id": "a", "content": "a"}]}
    stack.call("POST", f"/v1/{stack.location}/rankingConfigs/default:rank", body)


def measure(
    folder: Path, count: int, asked: list[Query], peers: Path | None
) -> tuple[float, float]:
    """Gives what `compare` does."""
    with ExitStack() as running:
        stack = running.enter_context(running_stack(folder))
        warm_up(stack)
        ours = Rankloop(stack, count)
        sides: dict[str, Rankloop | Peer] = {"rankloop": ours}
        if peers:
            sides["LanceDB"] = running.enter_context(running_peer(peers, count))
        unfiltered = compare(sides, count, asked)
        busy = {size: ours.amid_writes(asked, size) for size in (1, 20)}
    print_table(
        f"Hybrid search of {count:,} objects while writes arrive, rankloop alone",
        ["Objects a write", "p50, ms", "p99, ms"],
        [[size, own.p50_ms, own.p99_ms] for size, own in busy.items()],
    )
    with running_stack(folder) as stack:
        warm_up(stack)
        seconds = Rankloop(stack, count).hybrid(asked[0], BUCKETS)
    print_table("A new replica", ["Objects", "Seconds to its first answer"], [[count, seconds]])
    return unfiltered


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path, help="an interpreter that has lancedb")
    parser.add_argument("--objects", type=int, nargs="+", default=[100_000])
    parser.add_argument("--queries", type=int, default=100)
    options = parser.parse_args()
    asked, unfiltered = search_data.queries(options.queries), {}
    for count in options.objects:
        with tempfile.TemporaryDirectory(prefix="rankloop-bench-") as scratch:
            unfiltered[count] = measure(Path(scratch, "data"), count, asked, options.peers)
    if {100_000, 1_000_000} <= unfiltered.keys():
        (small, _), (large, recall) = unfiltered[100_000], unfiltered[1_000_000]
        work, quality = "Hybrid search of 1,000,000", f"Recall@50: {recall:.3f}"
        headline(work, "itself at 100,000", f"{large / small:.2f}x", "at most 3x the time", quality)


if __name__ == "__main__":
    main()
