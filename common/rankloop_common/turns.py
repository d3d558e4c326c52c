"""Keeps one busy project from taking all of a service's threads and connections."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from rankloop_common.errors import Refusal, Unavailable


@dataclass
class _Line:
    running: threading.Semaphore
    length: int = 0


class Turns:
    """Of each project's calls, `running` run at once. Others wait, until there are `admitted`."""

    def __init__(self, running: int, admitted: int, refusal: type[Refusal] = Unavailable) -> None:
        self._running, self._admitted, self._refusal = running, admitted, refusal
        self._lines: dict[str, _Line] = {}
        self._lock = threading.Lock()

    @contextmanager
    def take(self, project: str, deadline: float) -> Iterator[Callable[[], None]]:
        """Gives a function that lets the next call run before the block is over."""
        with self._lock:
            line = self._lines.get(project) or _Line(threading.Semaphore(self._running))
            if line.length >= self._admitted:
                raise self._refusal("This project has too many calls under way. Retry shortly.")
            line.length += 1
            self._lines[project] = line
        try:
            if not line.running.acquire(timeout=max(0, deadline - time.monotonic())):
                raise self._refusal("This project's earlier calls took too long. Retry shortly.")
            with ExitStack() as turn:
                turn.callback(line.running.release)
                yield turn.close
        finally:
            with self._lock:
                line.length -= 1
                if not line.length:
                    del self._lines[project]


class Places:
    """Places that are held for long. A project gets one more only while more than it has are free.

    So the first to be greedy gets half of them, the next a quarter, and some stay for the rest.
    """

    def __init__(self, places: int) -> None:
        self._places = places
        self._holders: list[str] = []
        self._lock = threading.Lock()

    @contextmanager
    def take(self, project: str) -> Iterator[None]:
        with self._lock:
            if self._holders.count(project) >= self._places - len(self._holders):
                raise Unavailable("Too many downloads are under way. Retry shortly.")
            self._holders.append(project)
        try:
            yield
        finally:
            with self._lock:
                self._holders.remove(project)
