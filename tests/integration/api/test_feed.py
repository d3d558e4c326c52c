"""The changes that ingest lists for review: their order, rewinds and pruned tombstones."""

import uuid

import grpc
import pytest

from rankloop_api import event, ok
from rankloop_common.database import Database
from rankloop_ingest.feed.erasure import prune_tombstones
from support.rpcs import call


@pytest.fixture
def uid(stack, ds):
    with stack.database("ingest") as db:
        return db.execute("SELECT uid::text FROM datasets WHERE id = %s", [ds.id]).fetchone()[0]


@pytest.fixture
def changes(stack, uid):
    with grpc.insecure_channel(stack.addresses("ingest")[0]) as direct:
        token = [("x-service-token", stack.service_token)]
        yield lambda **after: call(
            direct, "ListChanges", {"dataset_uid": uid, **after}, None, token
        )


def erase(ds, *event_ids):
    for event_id in event_ids:
        ok(ds.delete(f"/retrieval-events/{event_id}"), 204)


def test_events_and_tombstones_share_one_sequence(ds, changes):
    ok(ds.batch([event("a"), event("b")]), 201)
    a, b = changes().changes
    erase(ds, "b")
    ds.add_event("c")
    tombstone, c = changes(after=b.position).changes
    assert [each.position.sequence for each in (a, b, tombstone, c)] == [1, 2, 3, 4]
    assert (tombstone.erased_uid, c.reported.event_id) == (b.position.uid, "c")


@pytest.mark.parametrize("sequence", [1, 2])
def test_a_position_from_another_history_is_told_to_start_again(ds, changes, sequence):
    ds.add_event()
    assert changes(after={"sequence": sequence, "uid": str(uuid.uuid4())}).start_again


def test_only_a_follower_that_missed_a_pruned_tombstone_starts_again(stack, ds, uid, changes):
    ok(ds.batch([event(name) for name in "abcd"]), 201)
    behind = changes().changes[-1].position
    erase(ds, "b", "c")
    up_to_date = changes().changes[-1].position
    with Database(stack.database_url("ingest")).autocommit() as db:
        age = "UPDATE tombstones SET erased_at = '2001-01-01' WHERE dataset_uid = %s"
        db.exec_driver_sql(age, (uid,))
        prune_tombstones(db)

    assert changes(after=behind).start_again
    assert not changes(after=up_to_date).start_again
    fresh = changes()
    assert [each.position.sequence for each in fresh.changes] == [1, 4, 6]
    rest = changes(after=fresh.changes[0].position, pruned_through=fresh.pruned_through)
    assert rest.changes == fresh.changes[1:]
