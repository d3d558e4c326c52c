"""Review keeps in step with ingest, whatever has happened to either."""

import secrets

import pytest
from sqlalchemy import select

from rankloop_api import A, ok, refused
from rankloop_review.feed.follower import Follower
from rankloop_review.tables import events
from support.feedback import access, dataset_uid, report_many, tables_that_hold
from support.stacks import eventually

REWIND = """
    WITH lost AS (
        DELETE FROM events WHERE dataset_uid = %(uid)s AND sequence > %(to)s RETURNING text_bytes
    )
    UPDATE datasets
    SET sequence = %(to)s,
        head_uid = (SELECT uid FROM events WHERE dataset_uid = %(uid)s AND sequence = %(to)s),
        retained_events = retained_events - (SELECT count(*) FROM lost),
        retained_text_bytes = retained_text_bytes - (SELECT sum(text_bytes) FROM lost)
    WHERE uid = %(uid)s
"""


def rewind_ingest(stack, ds, sequence):
    """As if its database had been restored from a backup."""
    with stack.database("ingest") as ingest:
        ingest.execute(REWIND, {"uid": dataset_uid(stack, ds), "to": sequence})


def held(db, caller):
    query = select(events.c.event_id).where(events.c.dataset_uid == caller.dataset_uid)
    with db.autocommit() as connection:
        return set(connection.scalars(query))


def test_the_background_follower_needs_no_reader(stack, ds):
    query = secrets.token_hex()
    ds.add_event(query=query)
    assert eventually(lambda: "review.events" in tables_that_hold(stack, query))


@pytest.mark.parametrize("since", [[], ["c"], ["c", "x", "b", "y"]])
def test_after_a_rewind_the_events_that_are_left_keep_their_decisions(stack, ds, since):
    for event_id in "abc":
        ds.add_event(event_id, "qq", ["a"])
        ok(ds.promote(event_id, [1]))
    rewind_ingest(stack, ds, 1)
    for event_id in since:
        ds.add_event(event_id, "anew", ["a"])
    assert ds.event_ids() == since[::-1]
    assert ds.event_ids(view="history") == ["a"]
    ds.assert_counts(
        waiting_events=len(since),
        promoted_events=1,
        retained_text_bytes=3 + 5 * len(since),
        training_examples=1,
    )


def test_after_a_rewind_to_the_start_nothing_is_left(stack, ds):
    ds.add_event()
    ok(ds.set_state("e1", "skipped"))
    rewind_ingest(stack, ds, 0)
    refused(ds.get("/retrieval-events/e1"), 404, "retrieval_event_not_found")
    ds.assert_counts(retained_events=0, retained_text_bytes=0)


def test_a_follower_behind_pruned_tombstones_reads_every_page_again(stack, db, feed, ds):
    event_ids = [f"e{n}" for n in range(1100)]
    report_many(ds, event_ids)
    follower, erased = Follower(db, feed), ["e0", "e500", "e1050", "e1099", "e7"]
    follower.catch_up(access(feed, ds))
    for event_id in erased:
        ok(ds.delete(f"/retrieval-events/{event_id}"), 204)
    caller = access(feed, ds)
    with stack.database("ingest") as ingest:
        uid = [caller.dataset_uid]
        ingest.execute("DELETE FROM tombstones WHERE dataset_uid = %s AND sequence <= 1104", uid)
        ingest.execute("UPDATE datasets SET pruned_through = 1104 WHERE uid = %s", uid)
    dataset = follower.catch_up(caller)
    assert held(db, caller) == set(event_ids) - set(erased)
    assert (dataset.unreviewed, dataset.text_bytes, dataset.head) == (1095, 2190, caller.head)


def test_a_slow_replica_does_not_bring_back_an_erased_event(db, feed, ds):
    class SlowFeed:
        """Holds its first page back until another replica has applied that event's erasure."""

        def changes(self, *arguments):
            self.changes = feed.changes
            page = feed.changes(*arguments)
            ok(ds.delete("/retrieval-events/e1"), 204)
            Follower(db, feed).catch_up(access(feed, ds))
            return page

    ds.add_event()
    caller = access(feed, ds)
    assert Follower(db, SlowFeed()).catch_up(caller).unreviewed == 0
    assert held(db, caller) == set()


def test_erased_text_is_in_no_table(stack, ds):
    query, result, written = (secrets.token_hex() for _ in range(3))
    ds.add_event(query=query, texts=[result, A])
    [pair_id] = ok(ds.promote("e1", [1], written))["example_ids"]
    assert tables_that_hold(stack, query) == ["ingest.events", "review.events", "review.pairs"]
    ok(ds.delete(f"/training-pairs/{pair_id}"), 204)
    assert tables_that_hold(stack, written) == []
    ok(ds.delete("/retrieval-events/e1"), 204)
    assert tables_that_hold(stack, query) == tables_that_hold(stack, result) == []


def test_deleted_datasets_and_projects_are_purged(stack, owner, project):
    kept, text = project.new_dataset(), secrets.token_hex()
    doomed = [project.new_dataset(), owner.new_project().new_dataset()]
    uids = [dataset_uid(stack, ds) for ds in doomed]
    for ds, name in ((kept, "kept"), (doomed[0], text), (doomed[1], text)):
        ds.add_event(name, name)
        ok(ds.promote(name, [1]))
        ds.add_pair(tags=[name])
    with kept.unchanged(), stack.database("review") as review:
        ok(doomed[0].delete(""), 204)
        ok(doomed[1].project.delete(""), 204)
        left = "SELECT count(*) FROM datasets WHERE uid = ANY(%s)"
        eventually(lambda: review.execute(left, [uids]).fetchone() == (0,))
    assert eventually(lambda: not tables_that_hold(stack, text))
