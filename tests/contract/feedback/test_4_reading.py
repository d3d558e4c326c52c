"""The event list, one event, and the settings."""

from datetime import timedelta, timezone

import pytest

from rankloop_api import (
    MODEL,
    QUERY,
    A,
    B,
    assert_fields,
    assert_json,
    event,
    invalid,
    now,
    ok,
    parse_time,
    recent_second,
    refused,
    same_time,
    stamp,
)


def test_a_list_item(ds):
    receipt = ds.add_event()
    item = {
        "object": str,
        "event_id": "e1",
        "model": MODEL,
        "query": QUERY,
        "state": "unreviewed",
        "revision": 1,
        "received_at": receipt["received_at"],
        "result_count": 3,
    }
    page = ok(ds.get("/retrieval-events"))
    assert_json(page, {"data": [item], "next_cursor": None, "total_count": 1})


def test_inbox_and_history(ds):
    for event_id in ("skipped", "waiting", "promoted"):
        ds.add_event(event_id)
    ok(ds.set_state("skipped", "skipped"))
    ok(ds.promote("promoted", [1]))
    assert ds.event_ids() == ds.event_ids(view="inbox") == ["waiting"]
    history = ok(ds.get("/retrieval-events", view="history"))
    assert_fields(history, data=[dict, dict], total_count=2)
    for item, state in zip(history["data"], ["promoted", "skipped"], strict=True):
        assert_fields(item, event_id=state, state=state, revision=2)


@pytest.mark.parametrize(
    ("q", "expected"),
    [
        ("PPLE TR", ["e1"]),
        ("\u00c4PFEL", ["e2"]),
        ("\u042f\u0411\u041b", ["e3"]),
        ("%", ["e2"]),
        ("a.*e", []),
        ("tree apple", []),
        ("winter", []),  # in a result, but not in a query
    ],
)
def test_q_is_a_literal_case_insensitive_substring_of_the_query(ds, q, expected):
    queries = ["Apple tree", "100% \u00e4pfel", "\u044f\u0431\u043b\u043e\u043a\u043e"]
    ok(ds.batch([event(f"e{n}", query) for n, query in enumerate(queries, 1)]), 201)
    assert ds.event_ids(q=q) == expected


def test_q_may_end_in_a_sigma_that_does_not_end_the_word(ds):
    ds.add_event(query="\u039c\u0395\u03a3\u0391")
    assert ds.event_ids(q="\u039c\u0395\u03a3") == ["e1"]


def test_filters_combine_and_total_count_follows_them(ds):
    base_model = "ReOpenly/Qwen3-Embedding-4B"
    ds.add_event("e1", "plum jam")
    ds.add_event("e2", "plum jam", model=base_model)
    ds.add_event("e3", "fig jam")
    ds.add_event("e4", "plum tart")
    assert ds.event_ids(model=base_model) == ["e2"]
    assert ds.event_ids(model=MODEL, q="plum", limit=1) == ["e4", "e1"]
    assert_fields(ok(ds.get("/retrieval-events", model=MODEL, q="plum", limit=1)), total_count=2)


@pytest.mark.parametrize("utc_offset", [0, 9])
def test_received_after_is_inclusive_and_received_before_exclusive(ds, utc_offset):
    receipt = ds.add_event(metadata={"occurred_at": stamp(now(days=-30))})
    at = parse_time(receipt["received_at"]).astimezone(timezone(timedelta(hours=utc_offset)))
    assert ds.event_ids(received_after=stamp(at)) == ["e1"]
    assert ds.event_ids(received_after=stamp(at, seconds=1)) == []
    assert ds.event_ids(received_before=stamp(at)) == []
    assert ds.event_ids(received_before=stamp(at, seconds=1)) == ["e1"]


@pytest.mark.parametrize("name", ["view", "received_after", "received_before"])
def test_a_bad_filter(ds, name):
    invalid(ds.get("/retrieval-events", **{name: "everything"}), "query", name)


def test_an_event_in_full(ds):
    metadata = {"occurred_at": stamp(now(hours=-2)), "model_revision": 1, "search_target": "a/b"}
    about = {"score": 0.25, "external_id": "d7", "title": "T", "source_uri": "https://a.invalid/b"}
    results = [{"rank": 1, "text": A, "metadata": about}, {"rank": 2, "text": B}]
    body = event(metadata=metadata, results=results)
    receipt = ok(ds.report(body), 201)
    assert_json(
        ds.detail(),
        {
            "object": "retrieval_event",
            **body,
            "metadata": {**metadata, "occurred_at": same_time(metadata["occurred_at"])},
            "state": "unreviewed",
            "revision": 1,
            "received_at": receipt["received_at"],
            "decision": None,
        },
    )


def test_the_decision_of_a_skipped_event(ds):
    ds.add_event()
    ok(ds.set_state("e1", "skipped"))
    decision = {"state": "skipped", "decided_at": recent_second}
    assert_fields(ds.detail(), state="skipped", revision=2, decision=decision)


@pytest.mark.parametrize("negative_rank", [2, None])
def test_the_decision_of_a_promoted_event(ds, negative_rank):
    ds.add_event()
    before = ds.detail()
    ids = ok(ds.promote("e1", [3, 1], negative_rank))["example_ids"]
    decision = {
        "state": "promoted",
        "decided_at": recent_second,
        "positive_ranks": [1, 3],
        "hard_negative_rank": negative_rank,
        "example_ids": ids,
        "available_example_ids": ids,
        "positive_count": 2,
        "has_negative": negative_rank is not None,
    }
    assert_json(ds.detail(), {**before, "state": "promoted", "revision": 2, "decision": decision})


def test_no_such_event(ds, new_dataset):
    other = new_dataset()
    other.add_event("e1")
    with other.unchanged():
        for response in (
            ds.get("/retrieval-events/e1"),
            ds.set_state("e1", "skipped"),
            ds.promote("e1", [1]),
            ds.delete("/retrieval-events/e1"),
        ):
            refused(response, 404, "retrieval_event_not_found")


def test_the_settings_of_a_new_dataset(ds):
    assert_json(
        ds.settings(),
        {
            "object": "retrieval_settings",
            "revision": 1,
            "workflow": {
                "waiting_events": 0,
                "promoted_events": 0,
                "skipped_events": 0,
                "training_examples_added": 0,
                "training_examples": 0,
                "retained_events": 0,
            },
            "storage": {
                "retained_text_bytes": 0,
                "max_retained_events": 10_000,
                "max_retained_text_bytes": 268_435_456,
            },
            "ingest_limits": {
                "requests_per_utc_minute": 60,
                "events_per_utc_minute": 500,
                "events_per_batch": 50,
                "results_per_event": 20,
            },
        },
    )


def test_the_counters(ds):
    ok(ds.batch([event(f"e{n}", "qq", ["a", "b", "c"]) for n in range(6)]), 201)
    ds.add_pair("a", anchor="qq")
    ds.add_pair("unrelated")
    ok(ds.set_state("e0", "skipped"))
    ok(ds.promote("e1", [1, 2]))
    last_pair = ok(ds.promote("e2", [2, 3]))["example_ids"][-1]
    ok(ds.delete(f"/training-pairs/{last_pair}"), 204)
    ds.assert_counts(
        waiting_events=3,
        promoted_events=2,
        skipped_events=1,
        retained_events=6,
        retained_text_bytes=30,
        training_examples_added=2,
        training_examples=3,
    )
    assert_fields(ds.settings(), revision=1)
