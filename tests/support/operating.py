"""What the tests of the operator's commands share."""

import subprocess

import httpx
import psutil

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


def account_of(url, key):
    """The account that a key belongs to, or None."""
    reply = httpx.get(f"{url}/api/v1/account", headers={"Authorization": f"Bearer {key}"})
    return reply.json().get("slug")


def is_running(process):
    """A zombie has ended, though the first process of a container may never collect it."""
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
