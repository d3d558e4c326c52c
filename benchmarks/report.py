"""Reporting through the gateway, against storing the same rows by one SQL statement.

python benchmarks/report.py DATA [--seconds 1] [--rounds 3]

DATA holds the BEIR set `cranfield`, whose texts make events of about 5 KB.
"""

import argparse
import hashlib
import http.client
import itertools
import json
import random
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import psycopg
from harness import Stack, Timings, print_table, running_stack

from rankloop.ingest.v1.event_pb2 import Event, ReportEventRequest, ReportEventsRequest
from rankloop_common.base_models import ENGLISH_EMBEDDER

Events = list[dict[str, Any]]
Sender = AbstractContextManager[Callable[[], None]]

# Each request is encoded once, and gets new ids by replacing this, so that the clients cost little.
MARK = b"0123456789abcdef"
STORE = """
    WITH counted AS (
        UPDATE datasets
        SET sequence = sequence + %(count)s, retained_events = retained_events + %(count)s
        WHERE id = %(dataset)s RETURNING uid, sequence - %(count)s AS before
    )
    INSERT INTO events (dataset_uid, sequence, uid, received_at, model_revision, text_bytes,
                        result_count, event_id, model, digest, query, body)
    SELECT counted.uid, before + n, gen_random_uuid(), now(), 1, length(body), 10,
           %(mark)s || n, %(model)s, %(digest)b, %(query)b, body
    FROM counted, unnest(%(bodies)b::bytea[]) WITH ORDINALITY AS sent (body, n)
"""


def make_events(data: Path, count: int) -> Events:
    def texts(name: str) -> list[str]:
        lines = (data / "cranfield" / name).read_text().splitlines()
        return [text for line in lines if (text := json.loads(line)["text"])]

    queries, passages, pick = texts("queries.jsonl"), texts("corpus.jsonl"), random.Random(1)
    return [
        {
            "event_id": f"{MARK.decode()}{number}",
            "model": ENGLISH_EMBEDDER,
            "query": pick.choice(queries),
            "results": [
                {
                    "rank": rank,
                    "text": text[:430],
                    "metadata": {"score": pick.random(), "external_id": f"doc-{rank}"},
                }
                for rank, text in enumerate(pick.sample(passages, 10), 1)
            ],
        }
        for number in range(count)
    ]


def new_mark() -> bytes:
    return uuid.uuid4().hex[: len(MARK)].encode()


@contextmanager
def by_rest(stack: Stack, dataset: str, events: Events) -> Iterator[Callable[[], None]]:
    single = len(events) == 1
    path = f"/api/v1/{dataset}/retrieval-events{'' if single else '/batch'}"
    body = json.dumps(events[0] if single else {"events": events}).encode()
    headers = {**dict(stack.metadata), "content-type": "application/json"}
    with closing(http.client.HTTPConnection("127.0.0.1", stack.port)) as connection:

        def send() -> None:
            connection.request("POST", path, body.replace(MARK, new_mark()), headers)
            response = connection.getresponse()
            assert (response.read() and response.status) == 201

        yield send


@contextmanager
def by_grpc(stack: Stack, dataset: str, events: Events) -> Iterator[Callable[[], None]]:
    request = (
        ReportEventRequest(dataset=dataset, event=events[0])
        if len(events) == 1
        else ReportEventsRequest(dataset=dataset, events=events)
    )
    method = type(request).__name__.removesuffix("Request")
    call = stack.channel.unary_unary(f"/rankloop.ingest.v1.EventService/{method}")
    raw = request.SerializeToString()
    yield lambda: call(raw.replace(MARK, new_mark()), metadata=stack.metadata)


@contextmanager
def by_sql(stack: Stack, dataset: str, events: Events) -> Iterator[Callable[[], None]]:
    row = {
        "dataset": int(dataset.rpartition("/")[2]),
        "count": len(events),
        "model": ENGLISH_EMBEDDER,
        "query": events[0]["query"].encode(),
        "digest": hashlib.sha256().digest(),
        "bodies": [Event(**event).SerializeToString() for event in events],
    }
    with psycopg.connect(stack.database_url("ingest"), autocommit=True) as connection:
        yield lambda: connection.execute(STORE, row | {"mark": new_mark().decode()}, prepare=True)


def load(connect: Callable[[], Sender], clients: int, seconds: float) -> tuple[float, list[float]]:
    """Requests a second, and the time of each."""
    ready = threading.Barrier(clients)

    def client(_: int) -> list[float]:
        with connect() as send:
            send()
            ready.wait()
            marks = [time.perf_counter()]
            while marks[-1] < marks[0] + seconds:
                send()
                marks.append(time.perf_counter())
        return marks

    with ThreadPoolExecutor(clients) as pool:
        runs = list(pool.map(client, range(clients)))
    times = [end - start for marks in runs for start, end in itertools.pairwise(marks)]
    return len(times) / (max(marks[-1] for marks in runs) - min(m[0] for m in runs)), times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seconds", type=float, default=1, help="of each turn")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    ways = {"SQL alone": by_sql, "REST": by_rest, "gRPC": by_grpc}
    rows = []
    with running_stack() as stack:
        for size, clients in itertools.product((1, 50), (1, 32)):
            events, timings = make_events(options.data, size), {way: Timings() for way in ways}
            for _, (way, sender) in itertools.product(range(options.rounds), ways.items()):
                dataset = stack.new_dataset()
                rate, times = load(
                    partial(sender, stack, dataset, events), clients, options.seconds
                )
                timings[way].seconds += times
                timings[way].results.append(rate * size)
            rates = {way: sum(each.results) / options.rounds for way, each in timings.items()}
            for way, each in timings.items():
                share = f"{rates[way] / rates['SQL alone']:.0%}"
                rows.append([size, clients, way, rates[way], share, each.p50_ms, each.p99_ms])
    header = ["Events a request", "Clients", "Way", "Events a second", "Of SQL", "p50 ms", "p99 ms"]
    print_table("Reporting", header, rows)


if __name__ == "__main__":
    main()
