"""The faults that a stack must come through. Each returns once it is over, and repairs nothing."""

import contextlib
import time
from functools import partial

import psutil
import psycopg

from support.stacks import eventually

PARTS = ("ingest", "review", "ranking", "gateway", "postgres")


def _some_of(stack, part, chance):
    """One of a service's processes, or all of them."""
    return chance.choice([part, f"{part}-0", f"{part}-1"]) if part in PARTS[:3] else part


def kill(part, stack, chance):
    victims = _some_of(stack, part, chance)
    old = set(stack.pids(victims))
    stack.kill(victims)
    eventually(lambda: old.isdisjoint(stack.pids(victims)))


def freeze(part, stack, chance):
    parents = [psutil.Process(pid) for pid in stack.pids(_some_of(stack, part, chance))]
    with contextlib.ExitStack() as thaw:
        for process in [*parents, *(child for each in parents for child in each.children())]:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.suspend()
                thaw.callback(_resume, process)
        # Now and then for longer than the timeouts between the parts.
        time.sleep(chance.choice([0.3] * 6 + [1.5] * 3 + [9]))


def _resume(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        process.resume()


def cut_connections(service, stack, chance):
    with psycopg.connect(stack.admin_url()) as db:
        db.execute(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname LIKE %s",
            [f"%{service}"],
        )


FAULTS = [
    (f"{fault.__name__} {part}", partial(fault, part))
    for fault, parts in [(kill, PARTS), (freeze, PARTS), (cut_connections, PARTS[:3])]
    for part in parts
]
