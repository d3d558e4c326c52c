"""How long a replica trusts what ingest said of a caller."""

from types import SimpleNamespace

import pytest

from rankloop.ingest.v1.access_pb2 import Access, AuthorizeRequest
from rankloop_common.errors import Unauthenticated, Unavailable
from rankloop_ranking import access

QUESTION = AuthorizeRequest(credential={"authorization": "Bearer key"}, own_project="shop")
GRANT = Access(project_slug="shop")


class World:
    """A clock, and an ingest that gives `answer`."""

    def __init__(self):
        self.now, self.answer, self.asked = 1000.0, GRANT, 0
        self.cache = access.AccessCache(self)

    def authorize(self, question, timeout=None):
        self.asked += 1
        if self.answer is not GRANT:
            raise self.answer
        return GRANT

    def wait(self, seconds):
        for _ in range(seconds):
            self.now += 1
            self.cache.review()


@pytest.fixture
def world(monkeypatch):
    made = World()
    monkeypatch.setattr(access, "time", SimpleNamespace(monotonic=lambda: made.now))
    assert made.cache.authorize(QUESTION) == GRANT
    return made


def test_a_revoked_key_stops_within_5_seconds_even_if_nothing_reviews_it(world):
    world.answer = Unauthenticated
    assert (world.cache.authorize(QUESTION), world.asked) == (GRANT, 1)
    world.now += 5
    with pytest.raises(Unauthenticated):
        world.cache.authorize(QUESTION)


def test_a_grant_outlives_an_outage_for_5_minutes(world):
    world.answer = Unavailable
    world.wait(299)
    asked = world.asked
    assert (world.cache.authorize(QUESTION), world.asked) == (GRANT, asked)
    world.wait(1)
    with pytest.raises(Unavailable):
        world.cache.authorize(QUESTION)


def test_a_key_that_was_revoked_before_an_outage_does_not_come_back_in_it(world):
    world.answer = Unauthenticated
    world.wait(5)
    world.answer = Unavailable
    with pytest.raises(Unavailable):
        world.cache.authorize(QUESTION)


def test_a_grant_answers_only_its_own_question(world):
    world.answer = Unauthenticated
    with pytest.raises(Unauthenticated):
        world.cache.authorize(AuthorizeRequest(credential=QUESTION.credential, own_project="x"))


def test_ingest_is_not_asked_for_ever_about_an_idle_key(world):
    world.wait(300)
    asked = world.asked
    world.wait(60)
    assert world.asked == asked
