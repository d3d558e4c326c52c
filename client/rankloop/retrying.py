"""When, and for how long, to try again."""

import itertools
import logging
import random
import time
from collections.abc import Callable
from typing import TypeVar

from rankloop.errors import ApiError, TooManyRequests, Unavailable, Unreachable

T = TypeVar("T")

OUTAGE_SECONDS = 30.0
"""How long a command waits for a server that has stopped answering."""
_FIRST_PAUSE_SECONDS = 0.1
_LONGEST_PAUSE_SECONDS = 3.0
_QUIET_SECONDS = 2.0

log = logging.getLogger("rankloop")


def retry_seconds(error: ApiError, failures: int) -> float:
    """What the server asked for, or else a growing pause, spread so that clients don't all return
    together."""
    pause = min(_FIRST_PAUSE_SECONDS * 2.0 ** min(failures, 10), _LONGEST_PAUSE_SECONDS)
    return max(error.retry_after or 0, pause * random.uniform(0.5, 1))


def patiently(call: Callable[[], T], seconds: float = 120.0) -> T:
    """Repeats a call while the server is busy or starting, and says so if that takes a while."""
    start, failures, told = time.monotonic(), itertools.count(), False
    while True:
        try:
            return call()
        except (Unavailable, TooManyRequests) as error:
            waited, pause = time.monotonic() - start, retry_seconds(error, next(failures))
            if waited + pause > (OUTAGE_SECONDS if isinstance(error, Unreachable) else seconds):
                raise
            if waited + pause > _QUIET_SECONDS and not told:
                log.warning("Waiting for the server: %s", error)
                told = True
            time.sleep(pause)
