"""What the tests of the operator's commands share."""

import secrets
import socket
import subprocess
from contextlib import ExitStack, suppress

import psutil

from rankloop_api import Account, ok
from support.stacks import RANKLOOP, environment


def rankloop(*arguments, **variables):
    """Runs a command to its end."""
    return subprocess.run(
        [*RANKLOOP, *arguments],
        env=environment(**variables),
        capture_output=True,
        text=True,
        timeout=120,
    )


def success(result):
    """What a command that worked has printed."""
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


def failure(result):
    """The one line of a command that failed."""
    assert result.returncode != 0
    [line] = result.stderr.splitlines()
    return line


def operator(url, key, ca_file=None):
    account = Account(f"{url}/api/v1", "operator", key)
    account.http.verify = str(ca_file) if ca_file else True
    return account


def account_of(url, key):
    """The account that a key belongs to, or None."""
    return operator(url, key).get("/account").json().get("slug")


def use_every_service(account):
    """Reports and promotes an event, and lists collections: each service, and each call between."""
    project = account.new_project()
    dataset = project.new_dataset()
    dataset.add_event()
    ok(dataset.promote("e1", kept=[1], negative=3))
    assert len(dataset.pairs()) == 1
    collections = f"/v1beta/projects/{project.slug}/locations/local/collections"
    ok(account.http.get(account.url.removesuffix("/api/v1") + collections))


def free_ports(count):
    """Consecutive ports of loopback that nothing listens on, below those that the system lends."""
    while True:
        first = 20_000 + secrets.randbelow(10_000)
        with ExitStack() as held, suppress(OSError):
            for port in range(first, first + count):
                held.enter_context(socket.create_server(("127.0.0.1", port)))
            return range(first, first + count)


def is_running(process):
    """A zombie has ended, though the first process of a container may never collect it."""
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
