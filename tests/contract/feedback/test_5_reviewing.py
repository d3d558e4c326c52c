"""Skipping and promoting. Every test starts with the event `e1`: results A, B, C."""

import pytest

from rankloop_api import (
    ABSENT,
    QUERY,
    TAG,
    A,
    B,
    C,
    assert_fields,
    assert_json,
    changed,
    invalid,
    ok,
    refused,
)

LABEL_CONFLICT = "retrieval_feedback_label_conflict"
POSITIVE_CONFLICT = "retrieval_feedback_positive_conflict"
LONGEST = "\u00e9" * 16_384


@pytest.fixture
def ds(ds):
    ds.add_event()
    return ds


def labels(ds, promotion):
    pairs = [ds.pair(pair_id) for pair_id in promotion["example_ids"]]
    return [(pair["positive"], pair.get("negative")) for pair in pairs]


# Skipping


def test_a_skip_answers_the_event_and_creates_nothing(ds):
    answer = ok(ds.set_state("e1", "skipped"))
    assert_fields(answer, state="skipped", revision=2)
    assert_json(answer, ds.detail())
    ds.assert_counts(waiting_events=0, skipped_events=1, training_examples=0)


def test_a_skip_can_be_taken_back(ds):
    before = ds.detail()
    ok(ds.set_state("e1", "skipped"))
    assert_json(ok(ds.set_state("e1", "unreviewed", 2)), {**before, "revision": 3})
    ds.assert_counts(waiting_events=1, skipped_events=0)
    assert_fields(ok(ds.promote("e1", [1], revision=3)), revision=4)


def test_asking_for_the_present_state_changes_nothing(ds):
    with ds.unchanged():
        assert_json(ok(ds.set_state("e1", "unreviewed")), ds.detail())
    skipped = ok(ds.set_state("e1", "skipped"))
    with ds.unchanged():
        assert_json(ok(ds.set_state("e1", "skipped", 2)), skipped)


@pytest.mark.parametrize("stale", [1, 3])
def test_a_stale_revision(ds, stale):
    ok(ds.set_state("e1", "skipped"))
    revisions = {"expected_revision": stale, "actual_revision": 2}
    with ds.unchanged():
        refused(ds.set_state("e1", "unreviewed", stale), 409, "revision_conflict", **revisions)
        refused(ds.promote("e1", [1], revision=stale), 409, "revision_conflict", **revisions)


@pytest.mark.parametrize("state", ["skipped", "unreviewed"])
def test_a_promoted_event_keeps_its_state(ds, state):
    ok(ds.promote("e1", [1]))
    with ds.unchanged():
        refused(ds.set_state("e1", state, 2), 409, "retrieval_event_not_promotable")


@pytest.mark.parametrize(
    ("field", "values"),
    [
        ("expected_revision", [ABSENT, None, "1", True, 1.5]),
        ("state", [ABSENT, None, "promoted", "SKIPPED", 1]),
    ],
)
def test_a_malformed_skip(ds, field, values):
    with ds.unchanged():
        for value in values:
            body = changed({"expected_revision": 1, "state": "skipped"}, field, value)
            invalid(ds.patch("/retrieval-events/e1", body), "body", field)


# The promotion's request and answer


@pytest.mark.parametrize(
    ("kept", "fields", "positives", "negative", "negative_rank"),
    [
        ([2], {}, [B], None, None),
        ([2], {"negative_mode": "none"}, [B], None, None),
        ([2], {"negative_mode": "auto"}, [B], A, 1),
        ([3, 1], {"negative_mode": "auto"}, [A, C], B, 2),
        ([2, 3, 1], {"negative_mode": "auto"}, [A, B, C], None, None),
        ([1], {"negative_mode": "rank", "negative_rank": 3}, [A], C, 3),
        ([1, 2], {"negative_mode": "custom", "negative_text": "no"}, [A, B], "no", None),
        ([1], {"negative_mode": "custom", "negative_text": LONGEST}, [A], LONGEST, None),
        ([3, 2], {"positive_text": "yes"}, [B, C, "yes"], None, None),
        ([1, 2], {"positive_text": A}, [A, B], None, None),
        ([], {"positive_text": LONGEST}, [LONGEST], None, None),
        (None, {"positive_text": "y", "negative_mode": "auto"}, ["y"], A, 1),
    ],
)
def test_a_promotion(ds, kept, fields, positives, negative, negative_rank):
    answer = ok(ds.promote("e1", kept, **fields))
    assert_json(
        answer,
        {
            "object": "retrieval_event_promotion",
            "event_id": "e1",
            "state": "promoted",
            "revision": 2,
            "example_ids": [int] * len(positives),
            "positive_ranks": sorted(kept or []),
            "hard_negative_rank": negative_rank,
            "positive_count": len(positives),
            "has_negative": negative is not None,
        },
    )
    assert labels(ds, answer) == [(positive, negative) for positive in positives]
    assert len(ds.pairs()) == len(positives)


def test_results_with_one_text_give_one_pair(ds):
    ds.add_event("e2", texts=[A, B, A])
    answer = ok(ds.promote("e2", [1, 2, 3]))
    assert_fields(answer, positive_ranks=[1, 2, 3], positive_count=2)
    assert labels(ds, answer) == [(A, None), (B, None)]


def test_a_score_never_picks_the_negative(ds):
    scored = enumerate([(A, 0), (B, -5), (C, 99)], 1)
    results = [{"rank": n, "text": text, "metadata": {"score": s}} for n, (text, s) in scored]
    ds.add_event("e2", results=results)
    assert_fields(ok(ds.promote("e2", [1], negative_mode="auto")), hard_negative_rank=2)


def test_all_twenty_ranks_can_be_kept(ds):
    ds.add_event("e2", texts=[f"text {n}" for n in range(20)])
    answer = ok(ds.promote("e2", list(range(1, 21)), positive_text="one more"))
    assert_fields(answer, positive_count=21)


@pytest.mark.parametrize(
    ("context", "field", "values"),
    [
        ({}, "expected_revision", [ABSENT, None, "1", True]),
        ({}, "kept_ranks", [None, 1, [None], ["1"], [True], [1.5], [1, 1], [0], [21]]),
        ({}, "positive_text", [None, 7, "", " \n", LONGEST + "x"]),
        ({}, "negative_mode", [None, "", "AUTO", "best", 1]),
        ({"negative_mode": "rank"}, "negative_rank", [None, "2", True, 0, 21]),
        ({"negative_mode": "custom"}, "negative_text", [None, 7, "", " \n", LONGEST + "x"]),
    ],
)
def test_a_promotion_field_of_the_wrong_shape(ds, context, field, values):
    with ds.unchanged():
        for value in values:
            body = changed({"expected_revision": 1, "kept_ranks": [1], **context}, field, value)
            invalid(ds.post("/retrieval-events/e1/promote", body), "body", field, or_below=True)


@pytest.mark.parametrize(
    ("kept", "fields"),
    [
        (None, {}),
        ([], {"negative_mode": "auto"}),
        ([1], {"negative_mode": "rank"}),
        ([1], {"negative_mode": "rank", "negative_rank": 1}),
        ([1], {"negative_mode": "rank", "negative_rank": 2, "negative_text": "no"}),
        ([1], {"negative_mode": "custom"}),
        ([1], {"negative_mode": "custom", "negative_text": "no", "negative_rank": 2}),
        ([1], {"negative_mode": "auto", "negative_rank": 2}),
        ([1], {"negative_mode": "none", "negative_text": "no"}),
        ([1], {"negative_rank": 2}),
        ([1], {"negative_text": "no"}),
    ],
)
def test_promotion_fields_that_do_not_go_together(ds, kept, fields):
    with ds.unchanged():
        invalid(ds.promote("e1", kept, **fields), "body", or_below=True)


@pytest.mark.parametrize(("kept", "negative"), [([4], None), ([1, 20], None), ([1], 4), ([1], 20)])
def test_a_rank_that_the_event_does_not_have(ds, kept, negative):
    with ds.unchanged():
        refused(ds.promote("e1", kept, negative), 400, "invalid_retrieval_event")


# The eight checks


def test_1_the_same_request_again_gets_the_first_answer_and_writes_nothing(ds):
    first = ok(ds.promote("e1", [1, 2], 3))
    untagged, deleted = first["example_ids"]
    ok(ds.edit(untagged, tags=[]))
    ok(ds.delete(f"/training-pairs/{deleted}"), 204)
    with ds.unchanged():
        assert_json(ok(ds.promote("e1", [1, 2], 3)), first)
        assert_json(ok(ds.promote("e1", [2, 1], 3)), first)


def test_2_another_request_with_the_old_revision_is_stale(ds):
    ok(ds.promote("e1", [1], "no", positive_text="yes"))
    with ds.unchanged():
        for kept, negative, text in [([2], "no", "yes"), ([1], "no!", "yes"), ([1], "no", "yes!")]:
            response = ds.promote("e1", kept, negative, positive_text=text)
            refused(response, 409, "revision_conflict", expected_revision=1, actual_revision=2)


def test_3_only_an_unreviewed_event_is_promotable(ds):
    ds.add_event("e2")
    ok(ds.promote("e1", [1]))
    ok(ds.set_state("e2", "skipped"))
    with ds.unchanged():
        for event_id in ("e1", "e2"):
            refused(ds.promote(event_id, [1], revision=2), 409, "retrieval_event_not_promotable")
            conflicting = ds.promote(event_id, [2], 1, revision=2)
            refused(conflicting, 409, "retrieval_event_not_promotable")


@pytest.mark.parametrize("origin", ["promotion", "manual"])
def test_4_the_negative_is_a_known_positive(ds, origin):
    if origin == "promotion":
        ds.add_event("earlier", texts=[B])
        ok(ds.promote("earlier", [1]))
    else:
        ds.add_pair(B)
    with ds.unchanged():
        refused(ds.promote("e1", [1], 2), 409, LABEL_CONFLICT, rank=2)
        refused(ds.promote("e1", [1], negative_mode="auto"), 409, LABEL_CONFLICT, rank=2)
        refused(ds.promote("e1", [1], B), 409, LABEL_CONFLICT)


def test_4_the_negative_has_the_text_of_one_of_the_positives(ds):
    ds.add_event("twins", texts=[A, A, B])
    with ds.unchanged():
        refused(ds.promote("twins", [1], negative_mode="auto"), 409, LABEL_CONFLICT, rank=2)
        refused(ds.promote("e1", [1], 3, positive_text=C), 409, LABEL_CONFLICT, rank=3)
        refused(ds.promote("e1", [1], A), 409, LABEL_CONFLICT)


def test_5_a_positive_is_a_known_negative(ds):
    ds.add_pair("other", B)
    ds.add_pair("other", C)
    with ds.unchanged():
        refused(ds.promote("e1", [3, 1, 2]), 409, POSITIVE_CONFLICT, rank=2)
        refused(ds.promote("e1", [3], positive_text=B), 409, POSITIVE_CONFLICT, rank=3)
        refused(ds.promote("e1", [1], positive_text=B), 409, POSITIVE_CONFLICT)


def test_6_the_negative_is_the_query(ds):
    ds.add_event("echo", texts=[A, QUERY])
    with ds.unchanged():
        refused(ds.promote("echo", [1], 2), 409, "embedding_example_conflict")
        refused(ds.promote("e1", [1], QUERY), 409, "embedding_example_conflict")


def test_7_only_new_pairs_need_room(ds):
    ds.set_limits(max_training_examples=2)
    ds.add_pair(A)
    with ds.unchanged():
        refused(ds.promote("e1", [1, 2, 3]), 409, "embedding_dataset_capacity_exceeded")
    ok(ds.promote("e1", [1, 2]))
    ds.add_event("e2")
    ok(ds.promote("e2", [1, 2]))
    ds.assert_counts(training_examples=2)


def test_8_the_tag_must_fit_on_a_reused_pair(ds):
    ds.set_limits(max_tags_per_pair=2)
    ds.add_pair(A, tags=["x"])
    full = ds.add_pair(C, tags=["x", "y"])
    with ds.unchanged():
        refused(ds.promote("e1", [1, 2, 3]), 409, "tag_limit_reached")
    ok(ds.edit(full["id"], tags=["x", TAG]))
    ok(ds.promote("e1", [1, 2, 3]))


def test_the_order_of_checks_4_to_8(ds):
    ds.add_pair(A, QUERY + "!", tags=["x"])
    ds.add_pair("other", B)
    ds.set_limits(max_training_examples=2, max_tags_per_pair=1)
    with ds.unchanged():
        refused(ds.promote("e1", [2], 1), 409, LABEL_CONFLICT, rank=1)
        refused(ds.promote("e1", [2], QUERY), 409, POSITIVE_CONFLICT, rank=2)
        refused(ds.promote("e1", [3], QUERY), 409, "embedding_example_conflict")
        refused(ds.promote("e1", [1, 3], QUERY + "!"), 409, "embedding_dataset_capacity_exceeded")
        refused(ds.promote("e1", [1], QUERY + "!"), 409, "tag_limit_reached")


# What is known, and what is reused


def test_only_pairs_with_exactly_this_anchor_in_this_dataset_are_known(ds, new_dataset):
    new_dataset().add_pair(B, A)
    ds.add_pair(B, A, anchor=QUERY.upper())
    ds.add_pair(B, A, anchor=QUERY + " ")
    ok(ds.promote("e1", [1], 2))


def test_long_anchors_that_differ_at_the_end_are_different(ds):
    ds.add_pair(B, A, anchor="q" * 8191 + "a")
    ds.add_event("e2", "q" * 8191 + "b")
    ok(ds.promote("e2", [1], 2))


def test_only_the_present_content_of_pairs_is_known(ds):
    ds.add_event("earlier")
    edited, deleted = ok(ds.promote("earlier", [2, 3], 1))["example_ids"]
    ok(ds.edit(edited, positive="rewritten", negative=""))
    ok(ds.delete(f"/training-pairs/{deleted}"), 204)
    refused(ds.promote("e1", [1], "rewritten"), 409, LABEL_CONFLICT)
    ok(ds.promote("e1", [1], 2))


def test_results_that_were_not_picked_are_not_labels(ds):
    ds.add_event("earlier")
    ok(ds.promote("earlier", [1]))
    ok(ds.promote("e1", [2], 3))


def test_a_new_pair_has_the_tag_and_revision_1(ds):
    (pair_id,) = ok(ds.promote("e1", [1]))["example_ids"]
    assert_fields(ds.pair(pair_id), anchor=QUERY, tags=[TAG], origin=TAG, revision=1)


def test_a_reused_pair_gains_the_tag_once_and_keeps_the_rest(ds):
    pair = ds.add_pair(A, B, tags=["a", "z"])
    ds.add_event("e2")
    for event_id in ("e1", "e2"):
        assert_fields(ok(ds.promote(event_id, [1], 2)), example_ids=[pair["id"]])
        assert_json(ds.pairs(), [{**pair, "tags": ["a", TAG, "z"], "revision": 2, "sources": list}])
    ds.assert_counts(training_examples=1, training_examples_added=0)


@pytest.mark.parametrize("negative", [None, 3])
def test_a_pair_with_another_negative_is_not_reused(ds, negative):
    pair = ds.add_pair(A, B)
    assert pair["id"] not in ok(ds.promote("e1", [1], negative))["example_ids"]
    assert_json(ds.pair(pair["id"]), pair)
