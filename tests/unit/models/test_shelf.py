import math
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from rankloop_common.errors import FailedPrecondition, Unavailable
from rankloop_ranking.models import shelf as shelving
from rankloop_ranking.models.caller import Caller
from rankloop_ranking.models.shelf import Shelf

PATIENT = Caller("shop", math.inf)


def test_a_slow_load_outlives_the_caller_who_started_it_and_happens_once():
    shelf, downloaded, loads = Shelf(1), threading.Event(), []

    def load():
        loads.append(downloaded.wait())
        return "model"

    with pytest.raises(Unavailable, match="still"):
        shelf.get("key", load, Caller("shop", time.monotonic() + 0.01))
    with ThreadPoolExecutor() as callers:
        calls = [callers.submit(shelf.get, "key", load, PATIENT) for _ in range(4)]
        downloaded.set()
    assert [call.result() for call in calls] == ["model"] * 4
    assert len(loads) == 1


def fail():
    raise FailedPrecondition("No network.")


def test_a_failure_is_repeated_without_loading_again():
    shelf = Shelf(1)
    for load in fail, lambda: "model":
        with pytest.raises(FailedPrecondition, match="No network"):
            shelf.get("key", load, PATIENT)


def test_a_failed_load_is_tried_again_later(monkeypatch):
    monkeypatch.setattr(shelving, "RETRY_SECONDS", 0)
    shelf = Shelf(1)
    with pytest.raises(FailedPrecondition):
        shelf.get("key", fail, PATIENT)
    assert shelf.get("key", lambda: "model", PATIENT) == "model"


def test_what_was_used_longest_ago_makes_room():
    shelf = Shelf(6, len)
    for name in "one", "two", "one", "six":
        shelf.get(name, name.upper, PATIENT)
    assert [shelf.peek(name) for name in ("one", "two", "six")] == ["ONE", None, "SIX"]


def test_a_caller_of_little_patience_does_not_wait_for_a_long_load():
    downloaded = threading.Event()
    with pytest.raises(Unavailable, match="still"):
        Shelf(1).get("key", downloaded.wait, Caller("shop", math.inf, patience=0))
    downloaded.set()
