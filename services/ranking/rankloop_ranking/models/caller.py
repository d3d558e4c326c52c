"""Whom a piece of model work is for, and how long they will wait for it."""

import math
import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass

from rankloop_common.errors import Cancelled, DeadlineExceeded

POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Caller:
    tenant: Hashable
    """The project. Tenants take turns at the cores, and never share a cached score."""

    deadline: float
    """When to give up, on the clock of `time.monotonic()`."""

    gone: Callable[[], bool] = lambda: False
    """Whether the caller has left. It is only asked on the thread that made the call."""

    patience: float = math.inf
    """A model that began to load more than this many seconds ago is not waited for."""

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    def check(self) -> None:
        """Raise if the work should stop."""
        if self.seconds_left <= 0:
            raise DeadlineExceeded("The model did not finish before the deadline.")
        if self.gone():
            raise Cancelled

    def wait(self, event: threading.Event) -> None:
        """Return once the event is set, or raise as soon as the work should stop."""
        while not event.wait(min(POLL_SECONDS, self.seconds_left)):
            self.check()
