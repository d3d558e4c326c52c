"""Training pairs."""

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
    recent_time,
    refused,
)

TWO_BYTES = "\u00e9"


def tags(count, prefix="tag"):
    return [f"{prefix}-{n:02}" for n in range(count)]


@pytest.mark.parametrize(
    ("sent", "differences"),
    [
        ({}, {}),
        ({"negative": B, "origin": "manual"}, {"negative": B}),
        ({"tags": ["pear", "apple"]}, {"tags": ["apple", "pear"]}),
        ({"origin": "playground", "tags": ["z"]}, {"origin": "playground", "tags": [TAG, "z"]}),
    ],
)
def test_saving_a_pair(ds, sent, differences):
    pair = ok(ds.save(A, **sent), 201)
    expected = {
        "object": "training_pair",
        "id": int,
        "anchor": QUERY,
        "positive": A,
        "tags": [],
        "origin": "manual",
        "sources": [],
        "revision": 1,
        "created_at": recent_time,
    }
    assert_json(pair, {**expected, **differences})
    assert_json(ds.pair(pair["id"]), pair)
    assert_json(ds.pairs(), [pair])
    ds.assert_counts(training_examples=1, training_examples_added=0)


def test_an_equal_pair_is_reused_and_gains_the_tags(ds):
    pair = ds.add_pair(A, B, tags=["m"])
    with ds.unchanged():
        assert_json(ok(ds.save(A, B, tags=["m"])), pair)
    reused = ok(ds.save(A, B, tags=["a"], origin="playground"))
    assert_json(reused, {**pair, "tags": ["a", "m", TAG], "revision": 2})
    assert_json(ds.pairs(), [reused])


def test_sources_name_each_promotion_and_its_ranks(ds):
    for event_id in ("ranked", "written-negative", "written-positive", "no-negative"):
        ds.add_event(event_id)
    (shared,) = ok(ds.promote("ranked", [1], 3))["example_ids"]
    ok(ds.promote("written-negative", [1], C))
    ok(ds.promote("written-positive", None, 3, positive_text=A))
    (single,) = ok(ds.promote("no-negative", [2]))["example_ids"]
    assert_json(
        sorted(ds.pair(shared)["sources"], key=lambda source: source["event_id"]),
        [
            {"event_id": "ranked", "positive_rank": 1, "negative_rank": 3},
            {"event_id": "written-negative", "positive_rank": 1},
            {"event_id": "written-positive", "negative_rank": 3},
        ],
    )
    assert_fields(ds.pair(single), sources=[{"event_id": "no-negative", "positive_rank": 2}])


def test_list_filters(ds):
    def found(**filters):
        return [pair["id"] for pair in ds.pairs(**filters)]

    ds.add_event(query="third", texts=["yes", "a plum"])
    first = ds.add_pair("yes", anchor="Plum jam", tags=["sweet"])["id"]
    second = ds.add_pair("plums", anchor="second", origin="playground")["id"]
    (third,) = ok(ds.promote("e1", [1], 2))["example_ids"]
    fourth = ds.add_pair("figs", anchor="fourth", tags=["sweeter"])["id"]
    assert found(q="PLUM") == [third, second, first]
    assert found(tag="sweet") == [first]
    assert found(tag=TAG) == [third, second]
    assert found(origin="manual") == [fourth, first]
    assert found(origin="playground") == [second]
    assert found(origin="retrieval_feedback") == [third]
    assert found(q="yes", tag=TAG) == [third]
    assert_fields(ok(ds.get("/training-pairs", tag=TAG, limit=1)), total_count=2)
    invalid(ds.get("/training-pairs", origin="elsewhere"), "query", "origin")


@pytest.mark.parametrize(
    ("field", "longest"),
    [
        ("anchor", TWO_BYTES * 4096),
        ("positive", TWO_BYTES * 16_384),
        ("negative", TWO_BYTES * 16_384),
    ],
)
def test_the_limits_of_the_three_texts(ds, field, longest):
    body = {"anchor": QUERY, "positive": A, "negative": B}
    pair = ok(ds.post("/training-pairs", {**body, field: longest}), 201)
    assert pair[field] == longest
    with ds.unchanged():
        for value in (None, 7, " \n", longest + "x"):
            invalid(ds.post("/training-pairs", {**body, field: value}), "body", field)
            invalid(ds.edit(pair["id"], **{field: value}), "body", field)


def test_the_limits_of_a_tag(ds):
    pair = ds.add_pair(tags=["x", TWO_BYTES * 32])
    assert sorted(pair["tags"]) == ["x", TWO_BYTES * 32]
    with ds.unchanged():
        for value in (None, "x", [None], [7], [""], [" "], [TWO_BYTES * 32 + "x"]):
            invalid(ds.save(B, tags=value), "body", "tags", or_below=True)
            invalid(ds.edit(pair["id"], tags=value), "body", "tags", or_below=True)


@pytest.mark.parametrize(
    ("field", "values"),
    [
        ("anchor", [ABSENT, ""]),
        ("positive", [ABSENT, ""]),
        ("origin", [None, "retrieval_feedback", "elsewhere"]),
    ],
)
def test_a_malformed_save(ds, field, values):
    with ds.unchanged():
        for value in values:
            body = changed({"anchor": QUERY, "positive": A}, field, value)
            invalid(ds.post("/training-pairs", body), "body", field)


@pytest.mark.parametrize(
    ("field", "value", "stored"),
    [
        ("anchor", "new anchor", "new anchor"),
        ("positive", "new positive", "new positive"),
        ("negative", "new negative", "new negative"),
        ("negative", "", ABSENT),
        ("tags", ["z", "a"], ["a", "z"]),
        ("tags", [], []),
    ],
)
def test_an_edit_changes_one_field_and_keeps_origin_sources_and_event(ds, field, value, stored):
    ds.add_event()
    (pair_id,) = ok(ds.promote("e1", [1], 2))["example_ids"]
    source_event = ds.detail()
    expected = changed({**ds.pair(pair_id), "revision": 2}, field, stored)
    assert_json(ok(ds.edit(pair_id, **{field: value})), expected)
    assert_json(ds.pair(pair_id), expected)
    assert_json(ds.detail(), source_event)


def test_an_edit_needs_the_present_revision(ds):
    pair_id = ds.add_pair()["id"]
    ok(ds.edit(pair_id, positive=B))
    with ds.unchanged():
        stale = ds.edit(pair_id, positive=C)
        refused(stale, 409, "revision_conflict", expected_revision=1, actual_revision=2)
        missing = ds.patch(f"/training-pairs/{pair_id}", {"positive": C})
        invalid(missing, "body", "expected_revision")


@pytest.mark.parametrize(
    ("positive", "negative", "code"),
    [
        (C, A, "retrieval_feedback_label_conflict"),
        (C, C, "retrieval_feedback_label_conflict"),
        (B, A, "retrieval_feedback_label_conflict"),
        (B, C, "retrieval_feedback_positive_conflict"),
        (C, QUERY, "embedding_example_conflict"),
    ],
)
def test_saves_and_edits_pass_the_label_checks(ds, positive, negative, code):
    ds.add_pair(A, B)
    sibling = ds.add_pair("sibling")["id"]
    elsewhere = ds.add_pair("elsewhere", anchor="another anchor")["id"]
    with ds.unchanged():
        refused(ds.save(positive, negative), 409, code)
        refused(ds.edit(sibling, positive=positive, negative=negative), 409, code)
        refused(ds.edit(elsewhere, anchor=QUERY, positive=positive, negative=negative), 409, code)


def test_an_edit_is_not_checked_against_the_pair_itself(ds):
    pair_id = ds.add_pair(A, B)["id"]
    assert_fields(ok(ds.edit(pair_id, positive=B, negative=A)), positive=B, negative=A)


def test_an_edit_cannot_make_two_pairs_equal(ds):
    ds.add_pair(A)
    pair_id = ds.add_pair(A, B)["id"]
    with ds.unchanged():
        refused(ds.edit(pair_id, negative=""), 409, "embedding_example_conflict")


def test_a_full_dataset_takes_no_new_pair_until_one_is_deleted(ds):
    ds.set_limits(max_training_examples=1)
    pair_id = ds.add_pair(A)["id"]
    with ds.unchanged():
        refused(ds.save(B), 409, "embedding_dataset_capacity_exceeded")
        ok(ds.save(A))
    ok(ds.edit(pair_id, positive=C))
    ok(ds.delete(f"/training-pairs/{pair_id}"), 204)
    ds.add_pair(B)


def test_a_pair_holds_20_tags(ds):
    pair = ds.add_pair(A, tags=tags(20))
    with ds.unchanged():
        for response in (
            ds.save(B, tags=tags(21)),
            ds.save(B, tags=tags(20), origin="playground"),
            ds.save(A, tags=["one-more"]),
            ds.edit(pair["id"], tags=tags(21)),
        ):
            refused(response, 409, "tag_limit_reached")


def test_a_project_holds_200_tags_across_its_datasets(project, ds):
    first, second = project.new_dataset(), project.new_dataset()
    first.set_limits(max_tags_per_pair=200)
    first.add_pair(tags=[TAG, *tags(198)])
    pair = second.add_pair(A, tags=["number-200"])
    with second.unchanged():
        refused(second.save(B, tags=["number-201"]), 409, "tag_limit_reached")
        too_many = second.edit(pair["id"], tags=["number-200", "number-201"])
        refused(too_many, 409, "tag_limit_reached")
    second.add_pair(B, tags=tags(3))
    ds.add_pair(tags=["number-201"])


def test_deleting_a_pair_keeps_the_reviews_history(ds):
    ds.add_event()
    kept, deleted = ok(ds.promote("e1", [1, 2], 3))["example_ids"]
    before = ds.detail()
    ok(ds.delete(f"/training-pairs/{deleted}"), 204)
    assert [pair["id"] for pair in ds.pairs()] == [kept]
    assert ds.add_pair(B, C)["id"] not in (kept, deleted)
    assert_json(ds.detail(), changed(before, "decision.available_example_ids", [kept]))


def test_no_such_pair(ds, new_dataset):
    other = new_dataset()
    foreign, deleted = other.add_pair()["id"], ds.add_pair()["id"]
    ok(ds.delete(f"/training-pairs/{deleted}"), 204)
    with other.unchanged():
        for pair_id in (foreign, deleted, 2_000_000_000):
            path = f"/training-pairs/{pair_id}"
            for response in (ds.get(path), ds.edit(pair_id, positive=B), ds.delete(path)):
                refused(response, 404, "training_pair_not_found")
