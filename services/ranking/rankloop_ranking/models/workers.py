"""Threads that are shared fairly between calls, a step at a time.

Tenants take turns. A tenant's turns go alternately to its call with the fewest steps left, so that
a small call never waits for a large one, and to its oldest call, so that a large one still ends and
a burst of equal calls doesn't finish all together, after their deadlines.
"""

import threading
from collections import OrderedDict, deque
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from rankloop_common.errors import ResourceExhausted, Unavailable
from rankloop_ranking.models.caller import Caller

T = TypeVar("T")
R = TypeVar("R")


@dataclass(eq=False)
class _Call:
    caller: Caller
    step: Callable[[int], None]
    sizes: list[int]
    waiting: deque[int]
    size: int
    """Of the steps that are waiting."""

    unfinished: int
    done: threading.Event = field(default_factory=threading.Event)
    error: BaseException | None = None


@dataclass
class _Tenant:
    calls: list[_Call] = field(default_factory=list)
    """Those with a step waiting, oldest first."""

    turns: int = 0

    @property
    def waiting(self) -> int:
        return sum(call.size for call in self.calls)

    def next_call(self) -> _Call:
        self.turns += 1
        return min(self.calls, key=lambda it: len(it.waiting)) if self.turns % 2 else self.calls[0]


class Workers:
    def __init__(self, count: int, queue_limit: int) -> None:
        self.count = count
        self._queue_limit = queue_limit
        self._changed = threading.Condition()
        self._tenants = OrderedDict[Hashable, _Tenant]()
        self._closed = False
        self._threads = [
            threading.Thread(target=self._work, name="model-worker", daemon=True)
            for _ in range(count)
        ]
        for thread in self._threads:
            thread.start()

    @property
    def waiting(self) -> int:
        """The size of all the steps that are queued."""
        with self._changed:
            return sum(tenant.waiting for tenant in self._tenants.values())

    def map(
        self,
        function: Callable[[T], R],
        items: Sequence[T],
        caller: Caller,
        size: Callable[[T], int] = lambda _: 1,
    ) -> list[R]:
        """The function's result for each item. Each takes up its `size` in the queue."""
        if not items:
            return []
        caller.check()
        results: list[Any] = [None] * len(items)

        def step(index: int) -> None:
            results[index] = function(items[index])

        sizes = [size(item) for item in items]
        call = _Call(caller, step, sizes, deque(range(len(items))), sum(sizes), len(items))
        self._admit(call)
        try:
            caller.wait(call.done)
        finally:
            self._withdraw(call)
        if call.error:
            raise call.error
        return results

    def close(self) -> None:
        """Fail the calls that are queued, and let each thread end after its step."""
        with self._changed:
            self._closed = True
            for call in [call for tenant in self._tenants.values() for call in tenant.calls]:
                self._fail(call, Unavailable("The service is stopping."))
            self._changed.notify_all()

    def join(self) -> None:
        for thread in self._threads:
            thread.join()

    def _admit(self, call: _Call) -> None:
        with self._changed:
            if self._closed:
                raise Unavailable("The service is stopping.")
            tenant = self._tenants.get(call.caller.tenant) or _Tenant()
            # A tenant may hold as much as is still free, which always leaves room for another.
            if tenant.waiting >= self._queue_limit - self.waiting:
                raise ResourceExhausted("The model's queue is full. Retry shortly.")
            tenant.calls.append(call)
            self._tenants[call.caller.tenant] = tenant
            self._changed.notify(len(call.waiting))

    def _withdraw(self, call: _Call) -> None:
        with self._changed:
            tenant = self._tenants.get(call.caller.tenant)
            if tenant and call in tenant.calls:
                tenant.calls.remove(call)
                if not tenant.calls:
                    del self._tenants[call.caller.tenant]

    def _fail(self, call: _Call, error: BaseException) -> None:
        call.error = call.error or error
        self._withdraw(call)
        call.done.set()

    def _work(self) -> None:
        while self._take_a_step():
            pass

    def _take_a_step(self) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: self._tenants or self._closed)
            if self._closed:
                return False
            key, tenant = next(iter(self._tenants.items()))
            self._tenants.move_to_end(key)
            call = tenant.next_call()
            index = call.waiting.popleft()
            call.size -= call.sizes[index]
            if not call.waiting:
                self._withdraw(call)
        try:
            call.step(index)
        except BaseException as error:  # A panic in a Rust library is not an Exception.
            self._fail(call, error)
        with self._changed:
            call.unfinished -= 1
            if not call.unfinished:
                call.done.set()
        return True
