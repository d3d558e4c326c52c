"""Export and erasure."""

from datetime import timedelta

import pytest

from rankloop_api import (
    QUERY,
    TAG,
    A,
    B,
    C,
    assert_fields,
    assert_json,
    event,
    invalid,
    now,
    ok,
    parse_time,
    refused,
    stamp,
    wait_until,
)


def add_one_in_each_state(ds):
    for state in ("skipped", "unreviewed", "promoted"):
        receipt = ds.add_event(state, "qq", ["a", "b"])
    ok(ds.promote("promoted", [1], 2))
    ok(ds.set_state("skipped", "skipped"))
    return receipt


def test_an_empty_dataset_exports_no_lines(ds):
    assert ds.lines("/training-export", format="jsonl") == []
    assert ds.lines("/retrieval-export") == []


def test_the_training_export_holds_the_present_pairs_oldest_first(ds):
    edited = ds.add_pair("draft", tags=["x"])["id"]
    deleted = ds.add_pair("mistake")["id"]
    ds.add_event()
    ok(ds.promote("e1", [2], 3))
    ok(ds.edit(edited, positive="two\nlines"))
    ok(ds.delete(f"/training-pairs/{deleted}"), 204)
    first = {"anchor": QUERY, "positive": "two\nlines"}
    second = {"anchor": QUERY, "positive": B, "negative": C}
    for tag, expected in [(None, [first, second]), ("x", [first]), (TAG, [second]), ("y", [])]:
        assert_json(ds.lines("/training-export", format="jsonl", tag=tag), expected)


def test_an_unknown_export_format(ds):
    invalid(ds.get("/training-export", format="no-such-format"), "query", "format")


def test_the_event_export_holds_every_event_in_full_oldest_first(ds):
    add_one_in_each_state(ds)
    expected = [ds.detail(event_id) for event_id in ("skipped", "unreviewed", "promoted")]
    assert_json(ds.lines("/retrieval-export"), expected)


@pytest.mark.parametrize("erased", ["unreviewed", "skipped", "promoted"])
def test_erasing_one_event(ds, erased):
    add_one_in_each_state(ds)
    ok(ds.delete(f"/retrieval-events/{erased}"), 204)
    refused(ds.get(f"/retrieval-events/{erased}"), 404, "retrieval_event_not_found")
    refused(ds.delete(f"/retrieval-events/{erased}"), 404, "retrieval_event_not_found")
    others = {"unreviewed", "skipped", "promoted"} - {erased}
    assert set(ds.event_ids() + ds.event_ids(view="history")) == others
    assert {line["event_id"] for line in ds.lines("/retrieval-export")} == others
    ds.assert_counts(
        waiting_events=int("unreviewed" in others),
        skipped_events=int("skipped" in others),
        promoted_events=int("promoted" in others),
        retained_events=2,
        retained_text_bytes=8,
        training_examples=1,
        training_examples_added=1,
    )


def test_erasure_frees_the_quota_and_the_id_but_keeps_the_pairs(ds):
    ds.set_limits(max_retained_events=1)
    ds.add_event()
    (pair_id,) = ok(ds.promote("e1", [1], 2))["example_ids"]
    ok(ds.delete("/retrieval-events/e1"), 204)
    assert_fields(ok(ds.report(event(query="anew")), 201), state="unreviewed", revision=1)
    assert_fields(ds.detail(), query="anew", decision=None)
    assert_fields(ds.pair(pair_id), anchor=QUERY, positive=A, negative=B, tags=[TAG])


def test_an_id_reported_anew_does_not_inherit_the_erased_events_promotion(ds):
    ds.add_event()
    ok(ds.promote("e1", [1]))
    ok(ds.delete("/retrieval-events/e1"), 204)
    ds.add_event(query="anew")
    (pair_id,) = ok(ds.promote("e1", [1]))["example_ids"]
    assert_fields(ds.pair(pair_id), anchor="anew")


def test_erasing_everything_received_before_a_time(ds, new_dataset):
    other = new_dataset()
    other.add_event()
    wait_until(parse_time(add_one_in_each_state(ds)["received_at"]) + timedelta(seconds=1))
    backdated = {"occurred_at": stamp(now(days=-9))}
    body = {"received_before": ds.add_event("kept", "q", ["a"], metadata=backdated)["received_at"]}
    with other.unchanged():
        assert_json(ok(ds.post("/retrieval-erasure", body)), {"erased_events": 3})
        assert_json(ok(ds.post("/retrieval-erasure", body)), {"erased_events": 0})
    assert [line["event_id"] for line in ds.lines("/retrieval-export")] == ["kept"]
    ds.assert_counts(retained_events=1, retained_text_bytes=2, training_examples=1)
    ds.add_event("promoted", "anew")


@pytest.mark.parametrize("body", [{}, *({"received_before": v} for v in (None, "", "soon", 7))])
def test_erasure_needs_received_before(ds, body):
    ds.add_event()
    with ds.unchanged():
        invalid(ds.post("/retrieval-erasure", body), "body", "received_before")
