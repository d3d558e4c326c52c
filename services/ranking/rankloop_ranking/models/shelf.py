"""Values that are slow to make: each is made once, off its callers' threads, and kept."""

import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

from cachetools import LRUCache, TTLCache

from rankloop_common.errors import DeadlineExceeded, Refusal, ResourceExhausted, Unavailable
from rankloop_ranking.models.caller import Caller

V = TypeVar("V")

MOST_AT_ONCE = 16
RETRY_SECONDS = 5.0


class StillLoading(Unavailable):
    """The model is still downloading or loading. Retry shortly."""


@dataclass
class _Making(Generic[V]):
    began: float
    done: threading.Event = field(default_factory=threading.Event)
    outcome: V | Refusal = field(default_factory=StillLoading)


class Shelf(Generic[V]):
    def __init__(self, capacity: float, size_of: Callable[[V], float] = lambda _: 1) -> None:
        self._lock = threading.Lock()
        self._made = LRUCache[Hashable, V](capacity, lambda it: min(size_of(it), capacity))
        self._failed: TTLCache[Hashable, Refusal] = TTLCache(1024, RETRY_SECONDS)
        self._making: dict[Hashable, _Making[V]] = {}

    def peek(self, key: Hashable) -> V | None:
        with self._lock:
            return self._made.get(key)

    def forget(self, value: V) -> None:
        with self._lock:
            for key in [key for key, it in self._made.items() if it is value]:
                del self._made[key]

    def get(self, key: Hashable, make: Callable[[], V], caller: Caller) -> V:
        """The value, or the refusal that `make` raised, which is repeated for a few seconds."""
        with self._lock:
            if key in self._made:
                return self._made[key]
            if failure := self._failed.get(key):
                raise type(failure)(failure.message)
            making = self._making.get(key) or self._start(key, make)
        try:
            deadline = min(caller.deadline, making.began + caller.patience)
            replace(caller, deadline=deadline).wait(making.done)
        except DeadlineExceeded:
            raise StillLoading from None
        if isinstance(making.outcome, Refusal):
            raise type(making.outcome)(making.outcome.message)
        return making.outcome

    def _start(self, key: Hashable, make: Callable[[], V]) -> _Making[V]:
        if len(self._making) >= MOST_AT_ONCE:
            raise ResourceExhausted("Too many models are loading. Retry shortly.")
        making = self._making[key] = _Making(time.monotonic())
        # A daemon, so that a download doesn't keep the process from ending.
        threading.Thread(
            target=self._make, args=(key, make, making), name="model-loader", daemon=True
        ).start()
        return making

    def _make(self, key: Hashable, make: Callable[[], V], making: _Making[V]) -> None:
        try:
            making.outcome = make()
        except Refusal as refusal:
            # A copy, because the traceback would keep a half-loaded model's weights in memory.
            making.outcome = type(refusal)(refusal.message)
        finally:
            with self._lock:
                if isinstance(making.outcome, Refusal):
                    self._failed[key] = making.outcome
                else:
                    self._made[key] = making.outcome
                del self._making[key]
            making.done.set()
