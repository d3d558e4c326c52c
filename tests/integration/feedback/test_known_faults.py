"""Faults that similar tools have had."""

import json

from rankloop_api import QUERY, A, B, event, invalid, ok, refused


def test_half_an_emoji_is_refused_and_breaks_no_later_export(ds):
    half = "ok \ud83d"
    ds.add_event()
    for path, body in [
        ("/retrieval-events", event("e2", texts=[half])),
        ("/retrieval-events/e1/promote", {"expected_revision": 1, "positive_text": half}),
        ("/training-pairs", {"anchor": QUERY, "positive": A, "tags": [half]}),
    ]:
        invalid(ds.post_raw(path, json.dumps(body).encode()))
    rows = json.dumps({"rows": [{"anchor": QUERY, "positive": half}]}).encode()
    assert ok(ds.post_raw("/training-pairs/import-rows", rows))["refused"] == 1
    ok(ds.promote("e1", positive_text="ok \U0001f600"))
    assert ds.lines("/training-export") == [{"anchor": QUERY, "positive": "ok \U0001f600"}]
    assert ds.lines("/retrieval-export") == [ds.detail()]


def test_u0000_survives_report_promotion_and_export(ds):
    ds.add_event(query="a\0b", texts=["c\0d", "\0"])
    ok(ds.promote("e1", [1], 2))
    assert ds.lines("/training-export") == [
        {"anchor": "a\0b", "positive": "c\0d", "negative": "\0"}
    ]
    assert [line["query"] for line in ds.lines("/retrieval-export")] == ["a\0b"]


def test_anchors_that_differ_in_case_are_two_anchors(ds):
    ok(ds.batch([event("company", "Apple"), event("fruit", "apple")]), 201)
    ok(ds.promote("company", [1], 2))
    ok(ds.promote("fruit", [2], 1))
    lines = ds.lines("/training-export", format="flagembedding")
    assert lines == [
        {"query": "Apple", "pos": [A], "neg": [B]},
        {"query": "apple", "pos": [B], "neg": [A]},
    ]


def test_a_result_with_the_text_of_a_kept_one_is_never_its_negative(ds):
    ds.add_event(texts=["caf\u00e9", "cafe\u0301", B])
    with ds.unchanged():
        for response in (ds.promote("e1", [1], negative_mode="auto"), ds.promote("e1", [1], 2)):
            refused(response, 409, "retrieval_feedback_label_conflict", rank=2)


def test_skip_undo_promote_and_repeat_leave_the_counters_adding_up(ds):
    ds.add_event()
    ok(ds.set_state("e1", "skipped"))
    ok(ds.set_state("e1", "unreviewed", 2))
    for _ in range(2):
        ok(ds.promote("e1", [1, 2], revision=3))
        ok(ds.report(event()))
    ds.assert_counts(
        waiting_events=0,
        skipped_events=0,
        promoted_events=1,
        retained_events=1,
        training_examples=2,
        training_examples_added=2,
    )
