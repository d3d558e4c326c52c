"""Decisions, saves, edits and erasures that reach two replicas of review at once."""

from functools import partial

from rankloop_api import QUERY, TAG, A, B, C, event, ok
from support.feedback import at_once, collide, collide_on, report_many, verdicts

LABEL_CONFLICT = "retrieval_feedback_label_conflict"


def test_of_different_promotions_of_one_event_one_wins(replicated, ds):
    ds.add_event()
    calls = [partial(ds.promote, "e1", [rank]) for rank in (1, 2, 3)]
    assert verdicts(collide_on(replicated, "review", ds, calls)) == {200: 1, "revision_conflict": 2}
    ds.assert_counts(waiting_events=0, promoted_events=1, training_examples=1)


def test_the_same_promotion_at_once_gets_one_answer(replicated, ds):
    ds.add_event()
    answers = collide_on(replicated, "review", ds, [partial(ds.promote, "e1", [1, 2], 3)] * 4)
    assert verdicts(answers) == {200: 4}
    assert len({each.content for each in answers}) == 1
    assert [len(pair["sources"]) for pair in ds.pairs()] == [1, 1]
    ds.assert_counts(promoted_events=1, training_examples_added=2)


def test_of_a_skip_and_a_promotion_one_wins(replicated, ds):
    ds.add_event()
    calls = [partial(ds.set_state, "e1", "skipped"), partial(ds.promote, "e1", [1])]
    skip, promotion = answers = collide_on(replicated, "review", ds, calls)
    assert verdicts(answers) == {200: 1, "revision_conflict": 1}
    ds.assert_counts(skipped_events=int(skip.ok), training_examples=int(promotion.ok))


def test_opposite_labels_for_one_anchor_never_both_stand(replicated, ds):
    ok(ds.batch([event("e1"), event("e2")]), 201)
    elsewhere = ds.add_pair(C, anchor="another anchor")["id"]
    calls = [
        partial(ds.promote, "e1", [1], 2),
        partial(ds.promote, "e2", [2], 1),
        partial(ds.save, A, B),
        partial(ds.edit, elsewhere, anchor=QUERY, positive=B, negative=A),
    ]
    assert verdicts(collide_on(replicated, "review", ds, calls))[LABEL_CONFLICT] == 2
    [pair] = ds.pairs(anchor=QUERY)
    assert {pair["positive"], pair["negative"]} == {A, B}


def test_equal_saves_make_one_pair_with_all_their_tags(replicated, ds):
    calls = [partial(ds.save, A, tags=[tag]) for tag in "abcd"]
    assert verdicts(collide_on(replicated, "review", ds, calls)) == {201: 1, 200: 3}
    assert [(pair["tags"], pair["revision"]) for pair in ds.pairs()] == [([*"abcd"], 4)]


def test_of_edits_of_one_revision_one_wins(replicated, ds):
    pair_id = ds.add_pair()["id"]
    calls = [partial(ds.edit, pair_id, tags=[tag]) for tag in "abcd"]
    assert verdicts(collide_on(replicated, "review", ds, calls)) == {200: 1, "revision_conflict": 3}


def test_the_capacity_is_exact(replicated, ds):
    ds.set_limits(max_training_examples=2)
    ok(ds.batch([event(f"e{n}", f"query {n}") for n in range(3)]), 201)
    calls = [partial(ds.promote, f"e{n}", [1]) for n in range(3)]
    calls += [partial(ds.save, f"text {n}") for n in range(3)]
    found = verdicts(collide_on(replicated, "review", ds, calls))
    assert (found[200] + found[201], found["embedding_dataset_capacity_exceeded"]) == (2, 4)
    assert len(ds.pairs()) == 2


def test_the_tags_of_a_pair_are_exact(replicated, ds):
    ds.set_limits(max_tags_per_pair=3)
    ds.add_pair(A, tags=["first"])
    calls = [partial(ds.save, A, tags=[tag]) for tag in "abcde"]
    assert verdicts(collide_on(replicated, "review", ds, calls)) == {200: 2, "tag_limit_reached": 3}
    assert len(ds.pairs()[0]["tags"]) == 3


def test_the_tags_of_a_project_are_exact_across_its_datasets(replicated, project):
    full, *others = [project.new_dataset() for _ in range(6)]
    full.set_limits(max_tags_per_pair=200)
    full.add_pair(tags=[f"tag {n}" for n in range(198)])
    calls = [partial(ds.save, tags=[f"new {ds.id}"]) for ds in others]
    # A save reads its pair's sources last, when its tags are counted and not yet committed.
    answers = collide(replicated, "review", "LOCK sources", calls)
    assert verdicts(answers) == {201: 2, "tag_limit_reached": 3}
    assert ok(project.get("/tags"))["total_count"] == 200


def test_paging_misses_and_repeats_nothing_while_events_arrive_and_are_decided(replicated, ds):
    steady, decided = [f"steady{n}" for n in range(30)], [f"decided{n}" for n in range(30)]
    report_many(ds, [each for both in zip(steady, decided, strict=True) for each in both])

    def arrive():
        for number in range(20):
            ds.add_event(f"late{number}")

    def decide():
        for number, event_id in enumerate(reversed(decided)):
            ok(ds.promote(event_id, [1]) if number % 2 else ds.set_state(event_id, "skipped"))

    seen, *_ = at_once([partial(ds.event_ids, limit=2), arrive, decide])
    assert len(seen) == len(set(seen))
    assert set(steady) <= set(seen)
    ds.assert_counts(waiting_events=50, promoted_events=15, skipped_events=15)


def test_an_erasure_and_a_promotion_happen_in_one_order_or_the_other(replicated, ds):
    promoted = 0
    for number in range(12):
        ds.add_event("e1", f"query {number}")
        calls = [partial(ds.promote, "e1", [1]), partial(ds.delete, "/retrieval-events/e1")]
        promotion, erasure = at_once(calls)
        assert erasure.status_code == 204
        assert set(verdicts([promotion])) <= {200, "retrieval_event_not_found"}
        promoted += promotion.ok
        ds.assert_counts(
            waiting_events=0,
            promoted_events=0,
            retained_text_bytes=0,
            training_examples=promoted,
            training_examples_added=promoted,
        )
    assert len(ds.pairs(tag=TAG)) == promoted
