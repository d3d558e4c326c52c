"""A promotion is one transaction."""

from itertools import count
from types import SimpleNamespace

import pytest
from sqlalchemy import event, select

from rankloop.review.v1.event_pb2 import PromoteEventRequest
from rankloop_api import QUERY, A, C, ok
from rankloop_common.errors import EventNotFound
from rankloop_review.events.api import ReviewService
from rankloop_review.events.shapes import Selection
from rankloop_review.feed.follower import Follower
from rankloop_review.pairs.api import PairService
from rankloop_review.pairs.shapes import NewPair
from rankloop_review.tables import metadata
from support.feedback import access

REQUEST = PromoteEventRequest(event_id="e1")
SELECTION = Selection(expected_revision=1, kept_ranks=[1, 2], negative_mode="auto")


class Injected(Exception):
    pass


def every_row(db):
    with db.snapshot() as tx:
        return {
            name: tx.execute(select(table).order_by(*table.primary_key)).all()
            for name, table in metadata.tables.items()
        }


def test_a_failure_after_any_statement_leaves_nothing_behind(db, feed, ds):
    ds.add_event()
    call = SimpleNamespace(access=access(feed, ds), set_status=lambda status: None)
    service = ReviewService(db, feed, Follower(db, feed))
    service.follower.catch_up(call.access)
    # One pair is reused and one is new, so that every kind of statement runs.
    pairs = PairService(db, feed, service.follower)
    pairs.SavePair(None, call, NewPair(anchor=QUERY, positive=A, negative=C))
    before, written = every_row(db), set()

    for last in count(1):
        numbers = count(1)

        def fail(connection, cursor, statement, *_, numbers=numbers, last=last):
            if next(numbers) == last:
                written.add(" ".join(statement.replace("INTO", "").split()[:2]))
                raise Injected

        event.listen(db.engine, "after_cursor_execute", fail)
        try:
            promotion = service.PromoteEvent(REQUEST, call, SELECTION)
            break
        except Injected:
            pass
        finally:
            event.remove(db.engine, "after_cursor_execute", fail)
        assert every_row(db) == before

    assert (promotion.revision, promotion.positive_count) == (2, 2)
    assert written >= {
        *(f"INSERT {table}" for table in ("pairs", "tags", "sources")),
        *(f"UPDATE {table}" for table in ("pairs", "events", "datasets")),
    }


def test_labels_for_an_erased_event_never_land_on_one_that_took_its_id(db, feed, ds):
    follower = Follower(db, feed)

    class SlowFeed:
        """The event is erased and reported anew just after its texts have been read."""

        def events(self, *arguments):
            found = feed.events(*arguments)
            ok(ds.delete("/retrieval-events/e1"), 204)
            ds.add_event(query="anew")
            follower.catch_up(access(feed, ds))
            return found

    ds.add_event()
    call = SimpleNamespace(access=access(feed, ds))
    with pytest.raises(EventNotFound):
        ReviewService(db, SlowFeed(), follower).PromoteEvent(REQUEST, call, SELECTION)
    dataset = follower.catch_up(access(feed, ds))
    assert (dataset.unreviewed, dataset.pairs) == (1, 0)
