"""Reports that reach two replicas of ingest at once."""

from functools import partial

import pytest

from rankloop_api import event, ok, within_one_minute
from support.feedback import at_once, collide_on, lift_rate_limits, through, verdicts

RATE, QUOTA = "retrieval_ingest_rate_limited", "retrieval_dataset_quota_exceeded"


def apart(ds):
    """Through a key of its own, so that its report shares no statement with another."""
    return through(ds.project.owner.with_new_key("report"), ds)


def test_one_event_from_many_clients_is_stored_once(replicated, ds):
    answers = collide_on(
        replicated, "ingest", ds, [partial(apart(ds).report, event()) for _ in range(6)]
    )
    assert verdicts(answers) == {201: 1, 200: 5}
    assert len({each.json()["received_at"] for each in answers}) == 1
    ds.assert_counts(retained_events=1)


def test_one_id_with_different_contents_has_one_winner(replicated, ds):
    calls = [partial(apart(ds).report, event(query=f"query {n}")) for n in range(6)]
    answers = collide_on(replicated, "ingest", ds, calls)
    assert verdicts(answers) == {201: 1, "idempotency_conflict": 5}
    assert ds.detail()["query"] == f"query {[each.ok for each in answers].index(True)}"


def test_the_event_that_fills_a_dataset_is_a_repeat_for_the_others(replicated, ds):
    ds.set_limits(max_retained_events=1)
    answers = collide_on(
        replicated, "ingest", ds, [partial(apart(ds).report, event()) for _ in range(6)]
    )
    assert verdicts(answers) == {201: 1, 200: 5}


def test_batches_that_overlap_in_opposite_orders_store_each_event_once(replicated, ds):
    events = [event(f"e{n}") for n in range(10)]
    calls = [
        partial(apart(ds).batch, each) for each in (events[:7], events[:2:-1], events[::-1], events)
    ]
    answers = collide_on(replicated, "ingest", ds, calls)
    created = [r["event_id"] for each in answers for r in each.json()["data"] if r["created"]]
    assert sorted(created) == sorted(ds.event_ids()) == [f"e{n}" for n in range(10)]


@pytest.mark.parametrize(
    ("limit", "value", "code"),
    [
        ("requests_per_utc_minute", 3, RATE),
        ("events_per_utc_minute", 7, RATE),
        ("max_retained_events", 7, QUOTA),
        ("max_retained_text_bytes", 18, QUOTA),
    ],
)
def test_each_limit_is_exact_at_its_edge(replicated, new_dataset, limit, value, code):
    def scenario(ds):
        ds.set_limits(**{limit: value})
        batches = [[event(f"{side}{n}", "qq", ["a"]) for side in "ab"] for n in range(6)]
        answers = collide_on(
            replicated, "ingest", ds, [partial(apart(ds).batch, b) for b in batches]
        )
        assert verdicts(answers) == {201: 3, code: 3}
        ds.assert_counts(retained_events=6, retained_text_bytes=18)

    within_one_minute(scenario, new_dataset)


def test_repeats_count_against_the_request_limit_exactly(replicated, new_dataset):
    def scenario(ds):
        ds.set_limits(requests_per_utc_minute=3)
        ds.add_event()
        answers = collide_on(
            replicated, "ingest", ds, [partial(apart(ds).report, event()) for _ in range(6)]
        )
        assert verdicts(answers) == {200: 2, RATE: 4}

    within_one_minute(scenario, new_dataset)


def test_erasures_and_reports_keep_one_sequence(replicated, ds):
    ok(ds.batch([event(f"old{n}", "qq", ["a"]) for n in range(2)]), 201)
    calls = [partial(ds.delete, f"/retrieval-events/old{n % 2}") for n in range(4)]
    calls += [partial(apart(ds).report, event(f"new{n}", "qq", ["a"])) for n in range(2)]
    answers = collide_on(replicated, "ingest", ds, calls)
    assert verdicts(answers) == {204: 2, "retrieval_event_not_found": 2, 201: 2}
    assert sorted(ds.event_ids()) == ["new0", "new1"]
    ds.assert_counts(retained_events=2, retained_text_bytes=6)


def test_an_event_is_readable_straight_after_its_receipt(replicated, ds):
    def report_and_read(client):
        for number in range(8):
            event_id = f"{client}-{number}"
            ds.add_event(event_id, f"<{event_id}>")
            if number % 2:
                assert ds.detail(event_id)["state"] == "unreviewed"
            else:
                assert ds.event_ids(q=f"<{event_id}>") == [event_id]

    lift_rate_limits(ds)
    at_once([partial(report_and_read, client) for client in range(6)])
    ds.assert_counts(waiting_events=48)


def test_reports_that_share_commits_each_get_their_own_answer(replicated, ds):
    def report(number):
        events = [event(f"e{number}-{n}", f"query {number}") for n in range(number % 3 + 1)]
        if number % 5 == 0:
            events.append(event("taken", "another query"))
        answer = ds.batch([*events, event("shared")])
        if answer.ok:
            assert [each["event_id"] for each in answer.json()["data"][:-1]] == [
                each["event_id"] for each in events
            ]
            assert ds.detail(f"e{number}-0")["query"] == f"query {number}"
        return answer

    lift_rate_limits(ds)
    ds.add_event("taken")
    answers = at_once([partial(report, number) for number in range(30)])
    assert verdicts(answers) == {201: 24, "idempotency_conflict": 6}
    created = sum(r["created"] for each in answers if each.ok for r in each.json()["data"])
    assert created == 49
    ds.assert_counts(retained_events=50)


@pytest.mark.parametrize("limit", ["requests_per_utc_minute", "events_per_utc_minute"])
def test_reports_that_share_commits_are_each_counted(replicated, new_dataset, limit):
    def scenario(ds):
        ds.set_limits(**{limit: 23})
        answers = at_once([partial(ds.report, event(f"e{n}")) for n in range(30)])
        assert verdicts(answers) == {201: 23, RATE: 7}

    within_one_minute(scenario, new_dataset)
