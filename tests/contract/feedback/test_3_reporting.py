"""Reporting a search, repeats, and rate and storage limits."""

import gzip
import math
import time
from datetime import timedelta, timezone

import pytest

from rankloop_api import (
    ABSENT,
    MODEL,
    A,
    B,
    C,
    assert_fields,
    assert_json,
    changed,
    encode,
    event,
    invalid,
    now,
    number,
    ok,
    parse_time,
    recent_second,
    refused,
    split_path,
    stamp,
    wait_until,
    within_one_minute,
)

SINGLE, BATCH = "/retrieval-events", "/retrieval-events/batch"
BODIES = {SINGLE: event(), BATCH: {"events": [event()]}}
BASE_MODEL = "ReOpenly/Qwen3-Embedding-0.6B"
URI = "https://docs.invalid/"
TWO_BYTES = "\u00e9"


def receipt(event_id, **fields):
    return {
        "object": "retrieval_event",
        "event_id": event_id,
        "state": "unreviewed",
        "revision": 1,
        "received_at": recent_second,
        "created": True,
        **fields,
    }


def rate_limited(send, limit):
    """`send()` is refused, and told to wait for the next UTC minute."""
    most = math.ceil(60 - time.time() % 60)
    response = send()
    least = max(1, math.floor(60 - time.time() % 60))
    detail = refused(response, 429, "retrieval_ingest_rate_limited", limit=limit, window_seconds=60)
    assert least <= detail["retry_after_seconds"] <= most


# The two routes


def test_a_report_answers_a_receipt_and_makes_no_pair(ds):
    pair = ds.add_pair(A)
    assert_json(ok(ds.report(event()), 201), receipt("e1"))
    assert_json(ds.pairs(), [pair])


@pytest.mark.parametrize("size", [1, 50])
def test_a_batch_answers_receipts_in_input_order(ds, size):
    ids = [f"e{n * 7 % 50}" for n in range(size)]
    answer = ok(ds.batch([event(event_id) for event_id in ids]), 201)
    assert_json(answer, {"object": "list", "data": [receipt(event_id) for event_id in ids]})
    ds.assert_counts(retained_events=size, training_examples=0)


@pytest.mark.parametrize("events", [ABSENT, None, {}, [], [event(f"e{n}") for n in range(51)]])
def test_a_batch_holds_1_to_50_events(ds, events):
    invalid(ds.post(BATCH, changed({}, "events", events)), "body", "events")
    ds.assert_no_events()


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize(("path", "limit"), [(SINGLE, 131_072), (BATCH, 1_048_576)])
def test_body_size(ds, path, limit, chunked):
    def send(size):
        data = encode(BODIES[path])[:-1].ljust(size - 1) + b"}"
        return ds.post_raw(path, iter([data[:1000], data[1000:]]) if chunked else data)

    refused(send(limit + 1), 413, "retrieval_payload_too_large")
    ds.assert_no_events()
    ok(send(limit), 201)


def test_an_event_holds_131072_bytes_of_text(ds):
    texts = ["x" * 32_768] * 3 + ["x" * 32_767]
    refused(ds.batch([event("e0"), event("e1", "qq", texts)]), 413, "retrieval_payload_too_large")
    ds.assert_no_events()
    ok(ds.batch([changed(event("e1", "q", texts), "results.0.metadata.title", "not text")]), 201)
    ds.assert_counts(retained_text_bytes=131_072)


@pytest.mark.parametrize("path", BODIES)
@pytest.mark.parametrize(
    "headers",
    [
        {"Content-Type": "text/plain"},
        {"Content-Type": "application/x-www-form-urlencoded"},
        {"Content-Type": "application/json-seq"},
        {"Content-Encoding": "gzip"},
        {"Content-Encoding": "br"},
    ],
)
def test_other_media_types_and_encodings(ds, path, headers):
    data = encode(BODIES[path])
    data = gzip.compress(data) if "gzip" in headers.values() else data
    refused(ds.post_raw(path, data, headers), 415, "unsupported_retrieval_media_type")
    ds.assert_no_events()


@pytest.mark.parametrize("path", BODIES)
def test_a_charset_and_the_identity_encoding_are_fine(ds, path):
    headers = {"Content-Type": "application/json; charset=utf-8", "Content-Encoding": "identity"}
    ok(ds.post_raw(path, encode(BODIES[path]), headers), 201)


# Fields

GOOD_VALUES = {
    "event_id": ["7", "Az09._:-", "e" * 128],
    "query": ["q", "q" * 8192, TWO_BYTES * 4096],
    "results": [event(texts=[A])["results"], event(texts=[A] * 20)["results"]],
    "results.0.text": ["t", "t" * 32_768, TWO_BYTES * 16_384],
    "metadata.search_target": ["7", "Az09._:/-", "t" * 256],
    "results.0.metadata.external_id": ["x" * 128, TWO_BYTES * 64],
    "results.0.metadata.title": ["x" * 512, TWO_BYTES * 256],
    "results.0.metadata.source_uri": [URI[:-1], URI.ljust(2048, "x")],
}
BAD_VALUES = {
    "event_id": [ABSENT, None, 7, "", "-e", "e/1", "e 1", TWO_BYTES, "e" * 129],
    "model": [ABSENT, None, 7],
    "query": [ABSENT, None, 7, "", " \t\n", "\u00a0\u3000", "q" * 8193, TWO_BYTES * 4097],
    "results": [ABSENT, None, {}, [], event(texts=[A] * 21)["results"]],
    "results.1": [None, "text"],
    "results.0.rank": [ABSENT, None, "1", True, 1.5],
    "results.1.text": [ABSENT, None, 7, "", " \n", "t" * 32_769, TWO_BYTES * 16_385],
    "metadata": [None, []],
    "metadata.occurred_at": [None, 7, "today", stamp(now())[:-1], stamp(now())[:10]],
    "metadata.model_revision": [None, "1", True, 1.5, 0],
    "metadata.search_target": [None, 7, "", "/t", "t t", "index://t", "t" * 257],
    "results.0.metadata": [None, []],
    "results.0.metadata.score": [None, "0.5", True],
    "results.0.metadata.external_id": [None, 7, "x" * 129, TWO_BYTES * 65],
    "results.0.metadata.title": [None, 7, "x" * 513, TWO_BYTES * 257],
    "results.0.metadata.source_uri": [
        None,
        "http://docs.invalid/",
        "docs.invalid/page",
        "https:///page",
        "https://user@docs.invalid/",
        URI + "?page=2",
        URI + "#top",
        URI.ljust(2049, "x"),
    ],
}


def cases(table):
    return [(path, value) for path, values in table.items() for value in values]


@pytest.mark.parametrize(("path", "value"), cases(GOOD_VALUES))
def test_a_value_inside_its_limits_comes_back(ds, path, value):
    body = changed(event(), path, value)
    ok(ds.report(body), 201)
    assert_fields(ds.detail(body["event_id"]), **changed(body, "metadata.model_revision", 1))


@pytest.mark.parametrize(("path", "value"), cases(BAD_VALUES))
def test_a_field_of_the_wrong_shape(ds, path, value):
    body = changed(event(), path, value)
    invalid(ds.report(body), "body", *split_path(path))
    invalid(ds.batch([event("good"), body]), "body", "events", 1, *split_path(path))
    ds.assert_no_events()


@pytest.mark.parametrize("event_id", ["batch", "a:promote"])
def test_an_id_that_looks_like_a_route_works_in_every_route(ds, event_id):
    ds.add_event(event_id)
    assert_fields(ds.detail(event_id), event_id=event_id, state="unreviewed")
    ok(ds.set_state(event_id, "skipped"))
    ok(ds.set_state(event_id, "unreviewed", 2))
    assert_fields(ok(ds.promote(event_id, [1], revision=3)), event_id=event_id)
    ok(ds.delete(f"/retrieval-events/{event_id}"), 204)


def test_ids_are_case_sensitive_and_belong_to_one_dataset(ds, new_dataset):
    ds.add_event("abc", "lower")
    ds.add_event("ABC", "upper")
    new_dataset().add_event("abc", "elsewhere")
    assert [ds.detail(event_id)["query"] for event_id in ("abc", "ABC")] == ["lower", "upper"]


@pytest.mark.parametrize("ranks", [[2], [0, 1], [2, 1], [1, 1], [1, 3]])
def test_ranks_are_exactly_1_to_n(ds, ranks):
    body = event(results=[{"rank": rank, "text": A} for rank in ranks])
    refused(ds.report(body), 400, "invalid_retrieval_event")
    ds.assert_no_events()


def test_a_rank_may_be_written_with_a_decimal_point(ds):
    ds.add_event(results=[{"rank": 1.0, "text": A}])
    assert_fields(ds.detail(), results=[{"rank": 1, "text": A}])


@pytest.mark.parametrize("score", [0, -3.25, 17, 0.1 + 0.2, 1e300])
def test_a_score_comes_back_as_sent(ds, score):
    ok(ds.report(changed(event(), "results.0.metadata.score", score)), 201)
    assert_json(ds.detail()["results"][0]["metadata"], {"score": number(score)})


@pytest.mark.parametrize("score", [b"NaN", b"Infinity", b"-Infinity", b"1e999"])
def test_a_score_is_finite(ds, score):
    data = encode(changed(event(), "results.0.metadata.score", "?")).replace(b'"?"', score)
    invalid(ds.post_raw(SINGLE, data))
    ds.assert_no_events()


@pytest.mark.parametrize(("days", "outwards"), [(1, 1), (-365, -1)])
def test_the_window_of_occurred_at(ds, days, outwards):
    outside, inside = now(days=days, minutes=outwards), now(days=days, minutes=-outwards)
    late = event(metadata={"occurred_at": stamp(outside)})
    refused(ds.report(late), 400, "invalid_retrieval_event")
    ds.assert_no_events()
    in_another_zone = inside.astimezone(timezone(timedelta(hours=2)))
    assert_json(ds.add_event(metadata={"occurred_at": stamp(in_another_zone)}), receipt("e1"))
    assert parse_time(ds.detail()["metadata"]["occurred_at"]) == inside


def test_empty_metadata_is_none(ds):
    ds.add_event(metadata={}, results=[{"rank": 1, "text": A, "metadata": {}}])
    assert_fields(ds.detail(), metadata={"model_revision": 1}, results=[{"rank": 1, "text": A}])


# Models


@pytest.mark.parametrize(
    ("model", "revision"),
    [("unknown", ABSENT), ("ReOpenly/Qwen3-Embedding-99B", ABSENT), (MODEL, 2), (BASE_MODEL, 2)],
)
def test_an_unknown_model_or_revision(ds, model, revision):
    body = changed(event(model=model), "metadata.model_revision", revision)
    refused(ds.report(body), 404, "retrieval_model_not_found")
    ds.assert_no_events()


def test_a_model_of_another_project(ds, project):
    ok(project.post("/models", {"slug": "theirs"}), 201)
    refused(ds.report(event(model="theirs")), 404, "retrieval_model_not_found")
    ds.assert_no_events()


def test_the_stated_or_current_revision_is_recorded(project):
    ds = project.new_dataset()
    ds.add_event("before")
    ok(project.post(f"/models/{MODEL}/revisions", {}), 201)
    ds.add_event("after")
    ds.add_event("stated", metadata={"model_revision": 1})
    for event_id, revision in [("before", 1), ("after", 2), ("stated", 1)]:
        assert_fields(ds.detail(event_id), metadata={"model_revision": revision})


@pytest.mark.parametrize("prefix", ["ReOpenly", "Qwen"])
@pytest.mark.parametrize("name", ["Qwen3-Embedding-0.6B", "Qwen3-Embedding-4B"])
def test_base_models_need_no_registration(ds, prefix, name):
    ds.add_event("e1", model=f"{prefix}/{name}")
    ds.add_event("e2", model=f"{prefix}/{name}", metadata={"model_revision": 1})
    assert_fields(ds.detail(), model=f"ReOpenly/{name}")
    assert_fields(ds.detail()["metadata"], model_revision=1)


# Repeats

OCCURRED = now(hours=-1)
ORIGINAL = event(
    query="caf\u00e9 hours",
    model=BASE_MODEL,
    metadata={"occurred_at": stamp(OCCURRED), "search_target": "shops"},
    results=[{"rank": 1, "text": A, "metadata": {"score": 2}}, {"rank": 2, "text": B}],
)


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("unknown", "field"),
        ("results.1.metadata.unknown", "field"),
        ("metadata.occurred_at", stamp(OCCURRED.astimezone(timezone(timedelta(hours=-5))))),
        ("results.0.rank", 1.0),
        ("results.0.metadata.score", 2.0),
        ("results.1.metadata", {}),
        ("query", "cafe\u0301 hours"),
        ("model", "Qwen/Qwen3-Embedding-0.6B"),
        ("metadata.model_revision", 1),
    ],
)
def test_not_a_difference(ds, path, value):
    first = ok(ds.report(ORIGINAL), 201)
    keys_reversed = dict(reversed(changed(ORIGINAL, path, value).items()))
    with ds.unchanged():
        assert_json(ok(ds.report(keys_reversed)), {**first, "created": False})


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("query", "caf\u00e9 hours "),
        ("model", MODEL),
        ("results", ORIGINAL["results"][:1]),
        ("results.1.text", B + "\n"),
        ("results.0.metadata.score", 2.5),
        ("results.1.metadata.score", 0),
        ("results.0.metadata.title", "Hours"),
        ("results.0.metadata.external_id", "doc-1"),
        ("results.0.metadata.source_uri", URI),
        ("metadata.occurred_at", stamp(OCCURRED, seconds=1)),
        ("metadata.search_target", ABSENT),
    ],
)
def test_a_difference_is_a_conflict(ds, path, value):
    ok(ds.report(ORIGINAL), 201)
    with ds.unchanged():
        refused(ds.report(changed(ORIGINAL, path, value)), 409, "idempotency_conflict")


def test_a_repeat_shows_the_present_state_and_revision(ds):
    first = ds.add_event()
    ok(ds.promote("e1", [1]))
    expected = {**first, "state": "promoted", "revision": 2, "created": False}
    assert_json(ok(ds.report(event())), expected)


def test_a_repeat_and_the_model_revision(project):
    ds = project.new_dataset()
    ds.add_event("implied")
    ds.add_event("stated", metadata={"model_revision": 1})
    ok(project.post(f"/models/{MODEL}/revisions", {}), 201)
    with ds.unchanged():
        for event_id in ("implied", "stated"):
            ok(ds.report(event(event_id)))
            ok(ds.report(event(event_id, metadata={"model_revision": 1})))
            newer = event(event_id, metadata={"model_revision": 2})
            refused(ds.report(newer), 409, "idempotency_conflict")


def test_a_repeat_outlives_the_window_and_keeps_its_received_at(ds):
    expiry = now(seconds=3)
    body = event(metadata={"occurred_at": stamp(expiry, days=-365)})
    first = ok(ds.report(body), 201)
    wait_until(expiry + timedelta(seconds=1))
    assert_json(ok(ds.report(body)), {**first, "created": False})


def test_repeats_in_a_batch(ds):
    ds.add_event("old")
    events = [event("new"), event("old"), event("new")]
    repeats = [receipt(body["event_id"], created=False) for body in events]
    assert_json(ok(ds.batch(events), 201)["data"], [receipt("new"), *repeats[1:]])
    assert_json(ok(ds.batch(events), 200), {"object": "list", "data": repeats})
    ds.assert_counts(retained_events=2)


@pytest.mark.parametrize(
    ("bad", "status", "code"),
    [
        (event("old", texts=[C]), 409, "idempotency_conflict"),
        (event("first", texts=[C]), 409, "idempotency_conflict"),
        (event("bad", model="unknown"), 404, "retrieval_model_not_found"),
        (event("bad", results=[{"rank": 2, "text": A}]), 400, "invalid_retrieval_event"),
    ],
)
def test_a_batch_is_all_or_nothing(ds, bad, status, code):
    ds.add_event("old")
    with ds.unchanged():
        refused(ds.batch([event("first"), bad, event("last")]), status, code)


# Rate and storage limits


def test_the_request_rate_counts_both_routes_and_repeats(new_dataset):
    def scenario(ds):
        ds.set_limits(requests_per_utc_minute=3)
        ds.add_event("e1")
        ok(ds.report(event("e1")))
        ok(ds.set_state("e1", "skipped"))
        with ds.unchanged():
            ds.detail("e1")
        ok(ds.batch([event("e2"), event("e3")]), 201)
        with ds.unchanged():
            rate_limited(lambda: ds.report(event("e4")), 3)
            rate_limited(lambda: ds.report(event("e1")), 3)
            rate_limited(lambda: ds.batch([event("e4")]), 3)
        new_dataset().add_event()
        ds.set_limits(requests_per_utc_minute=100)
        ds.add_event("e4")

    within_one_minute(scenario, new_dataset)


def test_the_default_request_rate_is_60(new_dataset):
    def scenario(ds):
        ds.add_event()
        for _ in range(59):
            ok(ds.report(event()))
        rate_limited(lambda: ds.report(event()), 60)

    within_one_minute(scenario, new_dataset)


def test_the_event_rate_counts_only_events_that_were_created(new_dataset):
    def scenario(ds):
        ds.set_limits(events_per_utc_minute=3)
        ds.add_event("e1")
        with ds.unchanged():
            ok(ds.report(event("e1")))
            rate_limited(lambda: ds.batch([event("e2"), event("e3"), event("e4")]), 3)
            refused(ds.batch([event("e2"), event("e1", "other")]), 409, "idempotency_conflict")
        ok(ds.batch([event("e1"), event("e2"), event("e3")]), 201)
        with ds.unchanged():
            rate_limited(lambda: ds.report(event("e4")), 3)
            ok(ds.report(event("e3")))

    within_one_minute(scenario, new_dataset)


@pytest.mark.parametrize(
    ("name", "limit"), [("max_retained_events", 3), ("max_retained_text_bytes", 30)]
)
def test_a_full_dataset_refuses_new_events_and_evicts_nothing(ds, name, limit):
    e1, e2, e3, e4 = (event(f"e{n}", "four", ["six..."]) for n in (1, 2, 3, 4))
    ds.set_limits(**{name: limit})
    ok(ds.report(e1), 201)
    ok(ds.set_state("e1", "skipped"))
    with ds.unchanged():
        refused(ds.batch([e2, e3, e4]), 429, "retrieval_dataset_quota_exceeded", limit=limit)
    ok(ds.batch([e1, e2, e3]), 201)
    with ds.unchanged():
        refused(ds.report(e4), 429, "retrieval_dataset_quota_exceeded", limit=limit)
        ok(ds.report(e3))
        ok(ds.batch([e1, e2]))


def test_the_text_quota_is_exact_to_the_byte(ds):
    ds.set_limits(max_retained_text_bytes=10)
    one_over = event("e1", TWO_BYTES * 3, ["12345"])
    refused(ds.report(one_over), 429, "retrieval_dataset_quota_exceeded", limit=10)
    ds.assert_no_events()
    ds.add_event("e1", TWO_BYTES * 3, ["1234"])
