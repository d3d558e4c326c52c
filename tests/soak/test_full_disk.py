"""A full disk is an error, and loses nothing. It mounts a small one, so it needs root."""

import itertools
import os
import subprocess
from contextlib import suppress

import pytest

from rankloop_api import event, ok
from support.stacks import Stack, eventually


@pytest.fixture
def disk(tmp_path):
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=300m", "tmpfs", tmp_path], check=True)
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


@pytest.fixture
def stack(disk, tmp_path_factory):
    stack = Stack(disk / "data")
    stack.log_path = tmp_path_factory.mktemp("log") / "stack.log"
    yield stack.start()
    stack.stop()


def test_writes_are_refused_until_there_is_room_and_the_answered_ones_stay(disk, stack, new_tenant):
    tenant = new_tenant(stack)
    with suppress(OSError), (disk / "ballast").open("wb", buffering=0) as ballast:
        while ballast.write(bytes(1 << 20)):
            pass
    os.truncate(disk / "ballast", (disk / "ballast").stat().st_size - (2 << 20))

    events, objects, refusals = set(), set(), []
    for number in itertools.takewhile(lambda _: len(refusals) < 200, range(10_000)):
        name, noise = f"n{number}", os.urandom(16_000).hex()
        for kept, response in [
            (events, tenant.ds.report(event(name, texts=[noise]))),
            (objects, tenant.create({name: {"text": noise}})),
        ]:
            kept.add(name) if response.ok else refusals.append(response.status_code)
    assert events and objects and set(refusals) == {503}

    (disk / "ballast").unlink()
    eventually(lambda: tenant.ds.report(event("after")).ok)
    stack.wait_until_ready()
    assert events <= {line["event_id"] for line in tenant.ds.lines("/retrieval-export")}
    for name in objects:
        ok(tenant.google.get(f"/collections/c/dataObjects/{name}"))
    print(f"\n{len(events)} events and {len(objects)} objects were answered before it was full")
