"""Lets calls that would wait for each other be done as one."""

import threading
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future
from typing import Generic, TypeVar
from weakref import WeakValueDictionary

Key = TypeVar("Key", bound=Hashable)
Item = TypeVar("Item")
Result = TypeVar("Result")


class _Line(Generic[Item, Result]):
    def __init__(self) -> None:
        self.turn = threading.Lock()
        self.items: list[Item] = []
        self.results: Future[Sequence[Result]] = Future()


class Merger(Generic[Key, Item, Result]):
    """The items that arrive while their key's work is under way go into the next, together.

    Nothing waits for company, and a group has at most one item for each calling thread.
    """

    def __init__(self, work: Callable[[Key, Sequence[Item]], Sequence[Result]]) -> None:
        """`work` gives a result for each item. If it raises, so does each item's call."""
        self._work = work
        self._lines: WeakValueDictionary[Key, _Line[Item, Result]] = WeakValueDictionary()
        self._lock = threading.Lock()

    def run(self, key: Key, item: Item) -> Result:
        with self._lock:
            line = self._lines.get(key) or self._lines.setdefault(key, _Line())
            items, results, place = line.items, line.results, len(line.items)
            items.append(item)
        if place == 0:
            with line.turn:
                with self._lock:
                    line.items, line.results = [], Future()
                try:
                    results.set_result(self._work(key, items))
                except Exception as error:
                    results.set_exception(error)
        return results.result()[place]
