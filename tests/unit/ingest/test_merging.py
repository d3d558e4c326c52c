"""Calls that arrive during their key's work are done as one."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from rankloop_ingest.events.merging import Merger
from support.stacks import eventually


@pytest.mark.parametrize("items", [[1, 2, 4], [1, 0, 4]])
def test_waiting_calls_share_the_next_work_and_its_failure(items):
    groups, go_on = [], threading.Event()

    def work(key, group):
        groups.append(sorted(group))
        if key == "busy":
            go_on.wait(20)
        return [8 // item for item in group]

    merger = Merger(work)
    with ThreadPoolExecutor(4) as pool:
        first = pool.submit(merger.run, "busy", 8)
        eventually(lambda: groups, 20)
        later = [pool.submit(merger.run, "busy", item) for item in items]
        eventually(lambda: len(merger._lines["busy"].items) == 3, 20)
        assert merger.run("quiet", 2) == 4
        go_on.set()
    assert groups == [[8], [2], sorted(items)]
    assert first.result() == 1
    if 0 in items:
        assert all(isinstance(each.exception(), ZeroDivisionError) for each in later)
    else:
        assert [each.result() for each in later] == [8, 4, 2]
    assert merger.run("busy", 1) == 8
