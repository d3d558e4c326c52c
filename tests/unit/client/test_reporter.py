import decimal
import subprocess
import sys
import threading
import types

import numpy
import pytest

from rankloop import Shown


def refusal(status, code, headers=None, **fields):
    return status, headers or {}, {"detail": {"code": code, "message": "No.", **fields}}


def report(client, count, **options):
    options.setdefault("model", "m")
    return [client.report(f"query {n}", ["a text"], **options) for n in range(count)]


def stored_ids(server):
    return [event["event_id"] for event in server.stored]


def test_events_go_in_order_in_batches_within_the_limits(server):
    with server.client() as client:
        ids = report(client, 120)
        ids += [client.report("long", ["x" * 30_000] * 4, model="m") for _ in range(20)]
    assert stored_ids(server) == ids
    assert all(len(body["events"]) <= 50 and size <= 2**20 for _, size, body in server.posts)
    assert len(server.posts) < 10


def test_the_caller_may_change_its_results_after_reporting(server):
    results = [{"text": "before", "id": numpy.int64(7), "score": numpy.float32(0.5)}]
    with server.client() as client:
        client.report("q", results, model="m")
        results[0]["text"] = "after"
    [result] = server.stored[0]["results"]
    assert result == {"rank": 1, "text": "before", "metadata": {"score": 0.5, "external_id": "7"}}


def test_a_result_may_be_written_as_the_api_has_it(server):
    result = {"rank": 1, "text": "t", "metadata": {"external_id": "007", "score": 0, "title": "T"}}
    with server.client() as client:
        client.report("q", [result], model="m")
    assert server.stored[0]["results"] == [result]


@pytest.mark.parametrize(
    "result",
    [
        {"text": "t", "id": "007", "score": 0.5, "metadata": {"source": "the caller's own"}},
        {"text": "t", "external_id": "007", "score": decimal.Decimal("0.5")},
        types.MappingProxyType({"text": numpy.str_("t"), "id": numpy.str_("007"), "score": 0.5}),
    ],
)
def test_a_result_keeps_its_id_and_score_however_it_is_written(server, result):
    with server.client() as client:
        client.report("q", numpy.array([result]), model="m")
    [stored] = server.stored[0]["results"]
    assert stored == {"rank": 1, "text": "t", "metadata": {"score": 0.5, "external_id": "007"}}


def test_a_search_reported_twice_under_its_own_id_is_a_repeat(server):
    with server.client() as client:
        for _ in range(2):
            client.report("q", ["text"], model="m", event_id="request-7")
    first, second = server.stored
    assert first == second


def test_a_retry_has_the_same_content_and_honours_retry_after(server):
    limited = refusal(429, "retrieval_ingest_rate_limited", {"retry-after": "1"}, limit=60)
    answers = iter([(502, {}, b"<html>"), limited])
    server.answer = lambda *_: next(answers, None)
    with server.client() as client:
        report(client, 3)
    (_, _, first), (limited_at, _, second), (retried_at, _, third) = server.posts
    assert first == second == third
    assert retried_at - limited_at >= 1


def test_a_batch_shrinks_to_a_limit_of_fewer_events(server):
    limited = refusal(429, "retrieval_ingest_rate_limited", limit=4)
    forbidden = refusal(403, "forbidden")
    server.answer = lambda _, body: (len(body["events"]) > 4 and limited) if body else forbidden
    with server.client() as client:
        ids = report(client, 10)
    assert stored_ids(server) == ids


def test_a_refused_event_is_counted_and_logged_and_costs_no_other(server, caplog):
    conflict = refusal(409, "idempotency_conflict")
    server.answer = lambda _, body: any(e["event_id"] == "bad" for e in body["events"]) and conflict
    with server.client() as client:
        ids = report(client, 7)
        client.report("a secret", ["text"], model="m", event_id="bad")
        ids += report(client, 9)
    assert stored_ids(server) == ids
    assert (client.reporter.sent, client.reporter.dropped) == (16, {"idempotency_conflict": 1})
    assert "idempotency_conflict" in caplog.text
    assert "secret" not in caplog.text


def test_an_unknown_model_is_found_in_few_requests(server):
    unknown = refusal(404, "retrieval_model_not_found")
    server.answer = lambda _, body: any(e["model"] == "typo" for e in body["events"]) and unknown
    with server.client() as client:
        for _ in range(20):
            report(client, 1, model="typo")
            report(client, 1)
    assert client.reporter.dropped == {"retrieval_model_not_found": 20}
    assert (len(server.stored), len(server.posts)) == (20, 3)


def test_a_refusal_of_the_key_drops_the_batch_and_the_reporter_goes_on(server):
    answers = iter([refusal(401, "unauthenticated")])
    server.answer = lambda *_: next(answers, None)
    with server.client() as client:
        report(client, 5)
        client.flush()
        ids = report(client, 2)
    assert (stored_ids(server), client.reporter.dropped) == (ids, {"unauthenticated": 5})


@pytest.mark.parametrize("results", [None, [object()], [{"no": "text"}], ["\ud800"], [7], "text"])
def test_what_is_no_search_is_counted_and_never_raises(server, results):
    with server.client() as client:
        client.report("q", results, model="m")
        ids = report(client, 1)
    assert (stored_ids(server), client.reporter.dropped) == (ids, {"unreadable": 1})


def test_the_queue_is_bounded_while_the_server_hangs(server):
    released = threading.Event()
    server.answer = lambda *_: not released.wait(30)
    with server.client(max_queue_bytes=100_000) as client:
        ids = [client.report("q", [Shown("x" * 1000)], model="m") for _ in range(500)]
        released.set()
    assert stored_ids(server) == [each for each in ids if each]
    assert 50 < len(server.stored) < 100
    assert client.reporter.dropped == {"queue_full": 500 - len(server.stored)}


def test_closing_gives_up_on_a_server_that_stays_down(server):
    server.answer = lambda *_: refusal(503, "service_unavailable")
    client = server.client()
    report(client, 60)
    client.close(timeout=0.1)
    assert report(client, 1) == [None]
    assert (client.reporter.pending, client.reporter.dropped) == (0, {"closed": 61})


def test_sampling_keeps_about_its_share(server):
    with server.client(sample_rate=0.25) as client:
        ids = report(client, 1000)
    assert 150 < len(server.stored) < 350
    assert (stored_ids(server), client.reporter.dropped) == ([i for i in ids if i], {})


FORKING = """
import multiprocessing, os, sys, rankloop
client = rankloop.Client(sys.argv[1], "fnf_test", dataset=1)
report = lambda query: client.report(query, ["text"], model="m")
report("sent before"); client.flush(); report("queued before")
if (child := os.fork()) == 0:
    report("child"); sys.exit()
os.waitpid(child, 0)
worker = multiprocessing.get_context("fork").Process(target=report, args=["worker"])
worker.start(); worker.join()
report("parent")
"""


def test_each_process_flushes_its_own_events_at_exit(server):
    subprocess.run([sys.executable, "-c", FORKING, server.url], check=True, timeout=120)
    queries = sorted(event["query"] for event in server.stored)
    assert queries == ["child", "parent", "queued before", "sent before", "worker"]
