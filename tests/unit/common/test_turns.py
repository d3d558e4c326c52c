"""One project's calls take turns, and leave room for the others."""

import time
from contextlib import ExitStack, suppress

import pytest

from rankloop_common.errors import Unavailable
from rankloop_common.turns import Places, Turns


def soon():
    return time.monotonic() + 0.01


@pytest.mark.parametrize(("admitted", "why"), [(1, "too many"), (2, "too long")])
def test_a_busy_project_waits_or_is_refused_and_another_goes_on(admitted, why):
    turns = Turns(running=1, admitted=admitted)
    with turns.take("busy", soon()):
        with pytest.raises(Unavailable, match=why), turns.take("busy", soon()):
            pass
        with turns.take("quiet", soon()):
            pass
    with turns.take("busy", soon()):
        pass
    assert not turns._lines


def test_a_call_that_ends_its_turn_early_frees_one_place_only():
    turns = Turns(running=1, admitted=5)
    with turns.take("busy", soon()) as end_turn:
        end_turn()
        end_turn()
        with turns.take("busy", soon()), pytest.raises(Unavailable), turns.take("busy", soon()):
            pass


def test_each_greedy_project_leaves_half_of_the_free_places():
    places = Places(16)

    def take_all(project, held):
        taken = 0
        with suppress(Unavailable):
            while True:
                held.enter_context(places.take(project))
                taken += 1
        return taken

    for _ in range(2):
        with ExitStack() as held:
            assert [take_all(project, held) for project in "abcdef"] == [8, 4, 2, 1, 1, 0]
