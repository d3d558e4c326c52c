"""Reporting through the gateway, against one SQL statement for the same rows, and Label Studio.

python benchmarks/report.py DATA [--label-studio PYTHON] [--seconds 1] [--rounds 3]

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
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import psycopg
from harness import Stack, Timings, cranfield, headline, print_table, running_stack
from report_peer import LabelStudio, running_label_studio

from rankloop.ingest.v1.event_pb2 import Event, ReportEventRequest, ReportEventsRequest
from rankloop_common.base_models import ENGLISH_EMBEDDER

Events = list[dict[str, Any]]
Send = Callable[[], None]
Sender = AbstractContextManager[Send]

SQL, PEER = "SQL alone", "Label Studio"
TARGETS = {1: {SQL: "35%", PEER: "20x"}, 50: {SQL: "40%", PEER: "8x"}}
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
    (queries, passages), pick = cranfield(data), random.Random(1)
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
def posting(port: int, path: str, headers: dict[str, str], sent: object) -> Iterator[Send]:
    body, headers = json.dumps(sent).encode(), headers | {"content-type": "application/json"}
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:

        def send() -> None:
            connection.request("POST", path, body.replace(MARK, new_mark()), headers)
            response = connection.getresponse()
            assert (response.read() and response.status) == 201

        yield send


def by_rest(stack: Stack, dataset: str, events: Events) -> Sender:
    path, headers = f"/api/v1/{dataset}/retrieval-events", dict(stack.metadata)
    if len(events) == 1:
        return posting(stack.port, path, headers, events[0])
    return posting(stack.port, f"{path}/batch", headers, {"events": events})


@contextmanager
def by_grpc(stack: Stack, dataset: str, events: Events) -> Iterator[Send]:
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
def by_sql(stack: Stack, dataset: str, events: Events) -> Iterator[Send]:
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


def load(
    connect: Callable[[], Sender], finish: Callable[[], object], clients: int, seconds: float
) -> tuple[float, list[float]]:
    """Requests a second, with the time that `finish` takes, and the time of each request."""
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
    started = time.perf_counter()
    finish()
    finishing = time.perf_counter() - started
    times = [end - start for marks in runs for start, end in itertools.pairwise(marks)]
    sending = max(marks[-1] for marks in runs) - min(marks[0] for marks in runs)
    return len(times) / (sending + finishing), times


def turns(
    stack: Stack, peer: LabelStudio | None, events: Events
) -> Iterator[tuple[str, Callable[[], Sender], Callable[[], object]]]:
    """How a client of each way connects, each way to a new dataset, and what ends its work."""
    yield SQL, partial(by_sql, stack, stack.new_dataset(), events), object
    for way, send in (("REST", by_rest), ("gRPC", by_grpc)):
        dataset = stack.new_dataset()
        # Reading the settings makes review take in the events that it has yet to.
        catch_up = partial(stack.call, "GET", f"/api/v1/{dataset}/retrieval-settings")
        yield way, partial(send, stack, dataset, events), catch_up
    if peer:
        path = peer.new_import_path()
        yield PEER, partial(posting, peer.port, path, peer.headers, events), object


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--label-studio", type=Path, help="an interpreter that has it")
    parser.add_argument("--seconds", type=float, default=1, help="of each turn")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    rows = []
    with ExitStack() as running:
        stack, peer = running.enter_context(running_stack()), None
        if options.label_studio:
            peer = running.enter_context(running_label_studio(options.label_studio, stack))
        for size, clients in itertools.product((1, 50), (1, 32)):
            events, timings = make_events(options.data, size), defaultdict(Timings)
            for _ in range(options.rounds):
                for way, connect, finish in turns(stack, peer, events):
                    rate, times = load(connect, finish, clients, options.seconds)
                    timings[way].seconds += times
                    timings[way].results.append(rate * size)
            rates = {way: sum(each.results) / options.rounds for way, each in timings.items()}
            shares = {way: f"{rate / rates[SQL]:.0%}" for way, rate in rates.items()}
            for way, each in timings.items():
                rows.append([size, clients, way, rates[way], shares[way], each.p50_ms, each.p99_ms])
            work = f"Report {size} a request by REST, {clients} at once"
            headline(work, SQL, shares["REST"], TARGETS[size][SQL])
            if peer:
                headline(work, PEER, f"{rates['REST'] / rates[PEER]:.1f}x", TARGETS[size][PEER])
    header = ["Events a request", "Clients", "Way", "Events a second", "Of SQL", "p50 ms", "p99 ms"]
    print_table("Reporting", header, rows)


if __name__ == "__main__":
    main()
