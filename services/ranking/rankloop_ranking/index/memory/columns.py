"""The values of one field across all rows, in the forms that filters read."""

import operator
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from rankloop_ranking.index.fields import reach, values_at
from rankloop_ranking.index.filters import OneOf
from rankloop_ranking.index.memory.arrays import Array, Growing, Mask, Rows, found_in

Batch = Sequence[Mapping[str, Any]]

_FEW_VALUES = 48


def key_of(text: str) -> int:
    """The 64-bit hash that stands for a string. Each process keys it afresh, and keeps it inside.

    It is of the bytes, since Python gives "ab" and "扡" the same hash.
    """
    return hash(text.encode())


class Column(ABC):
    """Made when a search first needs it, and extended when one needs later rows."""

    def __init__(self, path: str, language: str) -> None:
        self.path = path
        self.language = language
        self.lock = threading.Lock()
        self.size = 0

    @property
    @abstractmethod
    def nbytes(self) -> int: ...

    @abstractmethod
    def extend(self, batch: Batch, first_row: int) -> None:
        """Takes in the next rows' data."""

    def settle(self) -> None:  # noqa: B027
        """Called after a run of `extend`."""

    def renumbered(self, new_rows: Rows) -> Self | None:
        """A copy without the rows whose new number is -1, or None if it is cheap to make again."""
        return None


class Entries:
    """Pairs of a row and a value, in row order."""

    def __init__(self, dtype: DTypeLike) -> None:
        self._rows, self._values = Growing.empty(np.int32), Growing.empty(dtype)
        self._one_a_row = True

    @property
    def nbytes(self) -> int:
        return self._rows.values.nbytes + self._values.values.nbytes

    def extend(self, rows: Sequence[int] | Array, values: Sequence[Any] | Array) -> None:
        first = len(self._rows.values)
        self._one_a_row &= np.array_equal(rows, np.arange(first, first + len(rows)))
        self._values.extend(values)  # First, since a reader goes by the rows.
        self._rows.extend(rows)

    def below(self, size: int) -> tuple[Rows, Array]:
        rows = self._rows.values
        end = rows.searchsorted(np.int32(size))
        return rows[:end], self._values.values[:end]

    def renumbered(self, new_rows: Rows) -> "Entries":
        rows, values = self.below(len(new_rows))
        rows, copy = new_rows[rows], Entries(values.dtype)
        copy.extend(rows[rows >= 0], values[rows >= 0])
        return copy

    def mark(self, mask: Mask, test: Callable[[Array], Mask]) -> None:
        """Sets the mask for each row with a value that passes, apart from its last place."""
        rows, values = self.below(len(mask) - 1)
        if self._one_a_row:
            mask[: len(values)] |= test(values)
        else:
            mask[rows.take(test(values).nonzero()[0])] = True


class Values(Column):
    """A field's numbers, booleans and strings, and the rows that have the field at all."""

    def __init__(self, path: str, language: str) -> None:
        super().__init__(path, language)
        self.numbers = Entries(np.float64)
        self.booleans = Entries(np.bool_)
        self.strings = Entries(np.int64)
        self.present = Growing.empty(np.bool_)

    @property
    def nbytes(self) -> int:
        return self.numbers.nbytes + self.booleans.nbytes + self.strings.nbytes + self.size

    def extend(self, batch: Batch, first_row: int) -> None:
        found = [values_at(data, self.path) for data in batch]
        rows = np.repeat(np.arange(len(batch)) + first_row, list(map(len, found))).tolist()
        values = [value for own in found for value in own]
        kinds = list(map(type, values))
        for entries, wanted in (
            (self.numbers, (int, float)),
            (self.booleans, (bool,)),
            (self.strings, (str,)),
        ):
            places = [place for place, kind in enumerate(kinds) if kind in wanted]
            convert = key_of if entries is self.strings else float
            entries.extend([rows[at] for at in places], [convert(values[at]) for at in places])
        self.present.extend(
            [bool(own or reach(data, self.path)) for own, data in zip(found, batch, strict=True)]
        )

    def renumbered(self, new_rows: Rows) -> Self:
        copy = type(self)(self.path, self.language)
        copy.numbers, copy.booleans, copy.strings = (
            entries.renumbered(new_rows) for entries in (self.numbers, self.booleans, self.strings)
        )
        copy.present = Growing(self.present.values[new_rows[: self.size] >= 0])
        copy.size = len(copy.present.values)
        return copy

    def mark_equal(self, mask: Mask, condition: OneOf) -> None:
        for entries, wanted in (
            (self.numbers, list(map(float, condition.numbers))),
            (self.booleans, list(condition.booleans)),
            (self.strings, list(map(key_of, condition.strings))),
        ):
            if wanted:
                entries.mark(mask, partial(_is_among, np.array(wanted)))


def _is_among(wanted: Array, values: Array) -> Mask:
    if len(wanted) <= _FEW_VALUES:
        equal: Mask = reduce(operator.or_, (values == one for one in wanted))
        return equal
    # A binary search for each value: `np.isin` would sort the whole column.
    found = np.zeros(len(values), bool)
    found[found_in(np.sort(wanted), values)[1]] = True
    return found


class Strings(Column):
    """A field's single strings, end to end, to find substrings in one pass."""

    _END = b"\xff"  # No UTF-8 text has this byte.

    def __init__(self, path: str, language: str) -> None:
        super().__init__(path, language)
        self._text = bytearray()
        self._ends = Entries(np.int64)

    @property
    def nbytes(self) -> int:
        return len(self._text) + self._ends.nbytes

    def extend(self, batch: Batch, first_row: int) -> None:
        rows, texts, names = [], [], self.path.split(".")
        for row, data in enumerate(batch, first_row):
            value: Any = data
            for name in names:
                value = value.get(name) if isinstance(value, dict) else None
            if isinstance(value, str):
                rows.append(row)
                texts.append(value.encode() + self._END)
        ends = np.cumsum(list(map(len, texts)), dtype=np.int64) + len(self._text)
        self._text += b"".join(texts)
        self._ends.extend(rows, ends)

    def rows_with(self, part: str, size: int) -> Rows:
        rows, ends = self._ends.below(size)
        needle, find, found = part.encode(), self._text.find, []
        at, end = -1, int(ends.max(initial=0))
        while 0 <= (at := find(needle, at + 1, end)) < end:
            found.append(at := find(self._END, at))  # One match is enough for a string.
        return rows.take(ends.searchsorted(found))
