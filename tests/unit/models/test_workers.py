"""How calls share the workers. One worker is held at a gate, so the order of steps is exact."""

import math
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from rankloop_common.errors import Cancelled, DeadlineExceeded, ResourceExhausted, Unavailable
from rankloop_ranking.models.caller import Caller
from rankloop_ranking.models.workers import Workers
from support.stacks import eventually


class HeldWorker:
    def __init__(self, callers):
        self.workers, self.callers = Workers(1, queue_limit=100), callers
        self.gate, self.steps = threading.Event(), []
        holding = threading.Event()

        def hold(_):
            holding.set()
            self.gate.wait()

        callers.submit(self.workers.map, hold, [0], Caller("holder", math.inf))
        holding.wait()

    def queue(self, name, steps, tenant="shop", deadline=math.inf, gone=lambda: False):
        before = self.workers.waiting
        caller = Caller(tenant, deadline, gone)
        call = self.callers.submit(self.workers.map, self.steps.append, [name] * steps, caller)
        eventually(lambda: call.done() or self.workers.waiting == before + steps)
        return call

    def order(self):
        self.gate.set()
        self.workers.map(str, [0], Caller("last", math.inf))
        eventually(lambda: not self.workers.waiting)
        self.workers.close()
        self.workers.join()
        return "".join(self.steps)


@pytest.fixture
def held():
    with ThreadPoolExecutor(10) as callers:
        worker = HeldWorker(callers)
        yield worker
        worker.gate.set()
        worker.workers.close()


def test_results_are_in_the_items_order(held):
    held.gate.set()
    assert held.workers.map(str.upper, ["a", "cc", "b"], Caller("shop", math.inf)) == [
        "A",
        "CC",
        "B",
    ]


def test_a_step_counts_against_the_queue_by_its_size(held):
    packs = [range(30), range(20)]
    call = held.callers.submit(held.workers.map, max, packs, Caller("shop", math.inf), len)
    eventually(lambda: held.workers.waiting == 50)
    assert isinstance(held.queue("A", 1).exception(), ResourceExhausted)
    held.gate.set()
    assert (call.result(), held.workers.waiting) == ([29, 19], 0)


def test_a_small_call_gets_every_other_turn_behind_any_number_of_large_ones(held):
    held.queue("A", 20)
    held.queue("B", 20)
    held.queue("s", 3)
    assert held.order().startswith("sAsAs")


def test_equal_calls_end_one_after_another(held):
    for name in "ABC":
        held.queue(name, 3)
    assert held.order() == "AAABBBCCC"


def test_a_tenant_gains_nothing_by_making_many_calls(held):
    for name in "ABC":
        held.queue(name, 2, tenant="busy")
    held.queue("q", 4, tenant="quiet")
    assert held.order() == "AqAqBqBqCC"


def test_a_tenant_that_fills_its_share_of_the_queue_leaves_room_for_another(held):
    held.queue("A", 50, tenant="busy")
    with pytest.raises(ResourceExhausted):
        held.queue("B", 1, tenant="busy").result()
    held.queue("q", 5, tenant="quiet")
    assert set(held.order()) == {"A", "q"}


def test_nothing_more_is_done_for_a_caller_who_has_gone(held):
    left = threading.Event()
    call = held.queue("A", 5, gone=left.is_set)
    left.set()
    with pytest.raises(Cancelled):
        call.result()
    assert held.order() == ""


def test_a_call_returns_at_its_deadline_though_every_worker_is_busy(held):
    with pytest.raises(DeadlineExceeded):
        held.queue("A", 5, deadline=time.monotonic() + 0.05).result()
    assert held.order() == ""


def test_a_step_that_fails_ends_its_call_and_not_the_worker(held):
    held.gate.set()
    caller = Caller("shop", math.inf)
    with pytest.raises(ValueError, match="one"):
        held.workers.map(int, ["one", "2"], caller)
    assert held.workers.map(int, ["3"], caller) == [3]


def test_closing_fails_the_calls_that_wait(held):
    call = held.queue("A", 5)
    held.workers.close()
    with pytest.raises(Unavailable):
        call.result()
