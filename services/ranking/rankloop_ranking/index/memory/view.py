"""A table as it was at one moment, and the masks of filters on it."""

import operator
import threading

import numpy as np
from cachetools import LRUCache

from rankloop_ranking.index.filters import Compare, Exists, Filter, OneOf, Substring
from rankloop_ranking.index.logic import AllOf, AnyOf, Not, leaves
from rankloop_ranking.index.memory.arrays import Mask, Passing
from rankloop_ranking.index.memory.columns import Strings, Values
from rankloop_ranking.index.memory.table import Table
from rankloop_ranking.index.memory.terms import Terms

_KEPT_MASKS = 32


class View:
    def __init__(self, table: Table) -> None:
        self.table = table
        self.size = len(table.ids)
        self.dead = table.dead.values
        self.live = self.size - len(self.dead)
        self._masks: LRUCache[Filter, Passing] = LRUCache(_KEPT_MASKS)
        self._masks_lock = threading.Lock()
        self._mean_lengths: dict[str, float] = {}
        self._alive: Mask | None = None

    @property
    def alive(self) -> Mask:
        if self._alive is None:
            alive = np.ones(self.size + 1, bool)
            alive[self.dead] = alive[-1] = False
            self._alive = alive
        return self._alive

    def passing(self, where: "Filter | None") -> Passing:
        if where is None:
            return Passing(self.alive, self.live)
        with self._masks_lock:
            found = self._masks.get(where)
        if found is None:
            found = self._passing(where)
            with self._masks_lock:
                self._masks[where] = found
        return found

    def mean_length(self, column: Terms) -> float:
        """The mean number of words in a text field, over the live objects."""
        if column.path not in self._mean_lengths:
            words = column.words_below(self.size) - int(column.lengths.values.take(self.dead).sum())
            self._mean_lengths[column.path] = max(words, 1) / max(self.live, 1)
        return self._mean_lengths[column.path]

    def _passing(self, where: Filter) -> Passing:
        conditions = list(leaves(where))
        substrings = [leaf.path for leaf in conditions if isinstance(leaf, Substring)]
        others = [leaf.path for leaf in conditions if not isinstance(leaf, Substring)]
        values = self.table.columns(Values, others, self.size)
        strings = self.table.columns(Strings, substrings, self.size)
        mask = self._mask(where, values, strings)
        mask &= self.alive
        return Passing(mask, int(np.count_nonzero(mask)))

    def _mask(self, where: Filter, values: dict[str, Values], strings: dict[str, Strings]) -> Mask:
        mask = np.full(self.size + 1, isinstance(where, AllOf))
        match where:
            case AllOf(parts):
                for part in parts:
                    mask &= self._mask(part, values, strings)
            case AnyOf(parts):
                for part in parts:
                    mask |= self._mask(part, values, strings)
            case Not(part):
                mask = ~self._mask(part, values, strings)
            case Exists(path):
                mask[:-1] = values[path].present.values[: self.size]
            case Substring(path, text):
                mask[strings[path].rows_with(text, self.size)] = True
            case Compare(path, relation, bound):
                compare = getattr(operator, relation)
                values[path].numbers.mark(mask, lambda numbers: compare(numbers, bound))
            case OneOf(path):
                values[path].mark_equal(mask, where)
        return mask
