"""Far past its capacity the stack sheds load in bounded memory, and serves other projects."""

import http.client
import itertools
import json
import socket
import statistics
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import psutil
import pytest

from rankloop_api import encode, event
from support.stacks import answers, eventually

CLIENTS, SECONDS = 600, 20
NUMBERS = itertools.count()


def report(tenant):
    events = [event(f"e{next(NUMBERS)}") for _ in range(50)]
    return f"/api/v1/{tenant.ds.name}/retrieval-events/batch", {"events": events}


def rerank(tenant):
    search = {"textSearch": {"searchText": "kettle", "dataFieldNames": ["text"], "topK": 50}}
    # A new query each time, so that no score is in the cache.
    records = {"query": f"how fast is kettle {next(NUMBERS)}", "contentTemplate": "{text}"}
    reranker = {"model": "semantic-ranker-fast@latest", "topN": 50, "textRecordSpec": records}
    body = {"searches": [search], "combine": {"ranker": {"rrf": {}, "vertexRanker": reranker}}}
    return f"{tenant.location}/collections/c/dataObjects:batchSearch", body


def keep_calling(stack, tenant, make_request, until):
    """The outcome and the seconds of each call. A refused client tries again after a second."""
    connection, calls = http.client.HTTPConnection(stack.address), []
    headers = {"Authorization": f"Bearer {tenant.key}", "Content-Type": "application/json"}
    while (started := time.monotonic()) < until:
        path, body = make_request(tenant)
        connection.request("POST", path, encode(body), headers)
        response = connection.getresponse()
        fell_back = "warnings" in json.dumps(json.loads(response.read()))
        outcome = (
            "fallback" if fell_back else "served" if response.status < 300 else response.status
        )
        calls.append((outcome, time.monotonic() - started))
        time.sleep(0 if outcome == "served" else 1)
    return calls


@pytest.mark.parametrize("make_request", [report, rerank])
def test_a_flood_from_one_project(new_stack, new_tenant, megabytes, make_request):
    stack = new_stack()
    busy, quiet = new_tenant(stack), new_tenant(stack)
    keep_calling(stack, quiet, make_request, time.monotonic() + 3)
    alone = keep_calling(stack, quiet, make_request, time.monotonic() + 3)
    idle = peak = megabytes(stack)

    until = time.monotonic() + SECONDS
    with ThreadPoolExecutor(CLIENTS + 1) as pool:
        callers = [quiet] + [busy] * CLIENTS
        runs = [pool.submit(keep_calling, stack, who, make_request, until) for who in callers]
        while not all(run.done() for run in runs):
            peak = max(peak, megabytes(stack))
            time.sleep(0.5)
    beside, *flood = (run.result() for run in runs)

    outcomes = Counter(outcome for calls in flood for outcome, _ in calls)
    before, during = (statistics.median(took for _, took in calls) for calls in (alone, beside))
    print(
        f"\n{make_request.__name__}: {dict(outcomes)}; {idle} MB, then {peak} MB; the other "
        f"project's median went from {before:.3f} s to {during:.3f} s"
    )
    assert {"served"} < outcomes.keys() <= {"served", "fallback", 429, 503}
    assert peak < idle + 1000
    assert {outcome for outcome, _ in beside} == {"served"} and during < 5


def test_unfinished_uploads_without_a_key_take_bounded_memory(new_stack):
    stack = new_stack()
    [gateway], peak = map(psutil.Process, stack.pids("gateway")), 0
    path = "/api/v1/projects/a/b/datasets/1/training-pairs/import"
    head = f"POST {path} HTTP/1.1\r\nHost: x\r\nContent-Length: {60 << 20}\r\n\r\n".encode()
    with ExitStack() as uploads:
        for _ in range(50):
            upload = uploads.enter_context(socket.create_connection(("127.0.0.1", stack.port), 2))
            with suppress(OSError):
                upload.sendall(head + bytes(59 << 20))
            peak = max(peak, gateway.memory_info().rss >> 20)
    print(f"\n50 unfinished uploads of 59 MB took the gateway to {peak} MB")
    assert peak < 1024
    eventually(lambda: answers(f"{stack.url}/readyz"))
