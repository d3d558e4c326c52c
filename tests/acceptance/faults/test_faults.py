"""Faults under load. `SOAK_FAULTS` sets how many there are, and `SOAK_SEED` which."""

import os
import random
import signal

import pytest

from support.faults import FAULTS
from support.load import Load

COUNT = int(os.environ.get("SOAK_FAULTS", "8"))
SEED = int(os.environ.get("SOAK_SEED", "1"))


@pytest.fixture(scope="module")
def stack(new_module_stack):
    return new_module_stack(replicas=2)


def test_no_answered_write_is_lost_or_doubled_and_the_stack_recovers_by_itself(stack):
    chance, recoveries = random.Random(SEED), []
    with Load(stack, SEED) as load:
        # Every kind comes up before any comes twice.
        rounds = (chance.sample(FAULTS, len(FAULTS)) for _ in range(0, COUNT, len(FAULTS)))
        for name, inflict in [fault for each in rounds for fault in each][:COUNT]:
            inflict(stack, chance)
            recoveries.append((load.seconds_until_all_succeed(), name))
            stack.wait_until_ready()
    load.check()
    slowest, name = max(recoveries)
    print(f"\n{COUNT} faults; {dict(load.tally)}; slowest recovery {slowest:.1f} s, after {name}")
    assert load.tally["unanswered"], "the faults must have hit some requests"


def test_a_rolling_restart_fails_no_request(stack):
    with Load(stack, SEED) as load:
        for replica in ("ingest-0", "review-0", "ranking-0", "ingest-1", "review-1", "ranking-1"):
            stack.restart(replica, signal.SIGTERM)
            load.seconds_until_all_succeed()
    load.check()
    assert load.failures == []
