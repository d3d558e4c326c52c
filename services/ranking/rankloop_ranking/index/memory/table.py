"""The rows of a collection. A write only appends: a new row, or a note that a row is dead."""

import threading
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from typing import Any, TypeVar, cast

import msgspec
import numpy as np
from cachetools import LRUCache
from numpy.typing import ArrayLike

from rankloop_ranking.index.memory.arrays import NO_ROWS, Growing, Packed, Rows, release_free_memory
from rankloop_ranking.index.memory.columns import Column
from rankloop_ranking.index.memory.dense import DenseField
from rankloop_ranking.index.memory.sparse import SparseField
from rankloop_ranking.index.values import DataObject

C = TypeVar("C", bound=Column)

_MAX_COLUMNS = 2048
_BATCH_ROWS = 16_384
_BATCH_BYTES = 4 << 20
# What Python spends on a row beside its text: its id, its number, and their entries.
_ROW_OVERHEAD = 150
_GARBAGE_SHARE = 1 / 4
_GARBAGE_IGNORED = 1 << 16


class Table:
    """One writer at a time, and any number of readers, each with its own count of rows."""

    def __init__(self, language: str, expected_bytes: int = 0) -> None:
        self.language = language
        self._expected_bytes = expected_bytes
        self.ids: list[str] = []
        self.data = Packed(expected_bytes)
        self.dead = Growing.empty(np.int32)
        self.dense: dict[str, DenseField] = {}
        self.sparse: dict[str, SparseField] = {}
        self._live_rows: dict[str, int] = {}
        self._dead_rows: dict[str, list[int]] = defaultdict(list)
        self._weights = Growing.empty(np.int64)
        self._weight = self._dead_weight = self._row_bytes = 0
        self._columns: LRUCache[tuple[type[Column], str], Column] = LRUCache(_MAX_COLUMNS)
        self._columns_lock = threading.Lock()
        self._id_order = NO_ROWS
        self._id_order_lock = threading.Lock()

    @property
    def nbytes(self) -> int:
        with self._columns_lock:
            columns = list(self._columns.values())
        parts: list[Column | DenseField | SparseField] = [
            *columns,
            *self.dense.copy().values(),
            *self.sparse.copy().values(),
        ]
        return self._row_bytes + sum(part.nbytes for part in parts)

    def write(self, upserts: Sequence[DataObject], deletes: Iterable[str]) -> None:
        encode = msgspec.json.encode
        data = [new.data if isinstance(new.data, bytes) else encode(new.data) for new in upserts]
        first_row = len(self.ids)
        weights = self._write_vectors(upserts, first_row)
        self._append([new.id for new in upserts], data, weights)
        dead = []
        for object_id in deletes:
            if (row := self._live_rows.get(object_id)) is not None:
                dead.append(self._retire(object_id, row))
                del self._live_rows[object_id]
        for new_row, new in enumerate(upserts, first_row):
            if (row := self._live_rows.get(new.id)) is not None:
                dead.append(self._retire(new.id, row))
            self._live_rows[new.id] = new_row
        self.dead.extend(dead)
        self._dead_weight += int(self._weights.values[dead].sum())

    def _retire(self, object_id: str, row: int) -> int:
        # Noted before the id moves on, so that a reader finds the row in one place or the other.
        self._dead_rows[object_id].append(row)
        return row

    def _append(self, ids: list[str], data: Sequence[bytes], vector_bytes: ArrayLike) -> None:
        self.ids += ids
        self.data.extend(data)
        sizes = np.fromiter(map(len, data), np.int64, len(data)) + _ROW_OVERHEAD
        self._row_bytes += int(sizes.sum()) + sum(map(len, ids))
        sizes += np.asarray(vector_bytes, np.int64)
        self._weights.extend(sizes)
        self._weight += int(sizes.sum())

    def _write_vectors(self, upserts: Sequence[DataObject], first_row: int) -> list[int]:
        """Returns the bytes of each object's vectors."""
        dense: dict[str, dict[int, Any]] = defaultdict(dict)
        sparse: dict[str, dict[int, Any]] = defaultdict(dict)
        sizes = []
        for row, new in enumerate(upserts, first_row):
            size = 0
            for name, vector in new.dense.items():
                dense[name][row] = vector
                size += 5 * len(vector)
            for name, entries in new.sparse.items():
                sparse[name][row] = entries
                size += 8 * len(entries.indices)
            sizes.append(size)
        for name, vectors in dense.items():
            if name not in self.dense:
                dimensions = len(next(iter(vectors.values())))
                self.dense[name] = DenseField(dimensions, self._expected_bytes)
            self.dense[name].extend(list(vectors), list(vectors.values()))
        for name, vectors in sparse.items():
            self.sparse.setdefault(name, SparseField()).extend(
                list(vectors), list(vectors.values())
            )
        return sizes

    def data_of(self, ids: Iterable[str], size: int) -> list[bytes]:
        """From the last row below `size` that each object had."""
        live = self._live_rows.get
        rows = [row if (row := live(id, size)) < size else self._dead_row(id, size) for id in ids]
        return self.data.get(np.array(rows, np.intp))

    def _dead_row(self, object_id: str, size: int) -> int:
        earlier = self._dead_rows.get(object_id, [])
        if not (place := bisect_left(earlier, size)):
            raise KeyError(object_id)
        return earlier[place - 1]

    def columns(self, kind: type[C], paths: Iterable[str], size: int) -> dict[str, C]:
        """Columns that cover at least `size` rows. Each row is decoded once for all of them."""
        found: dict[str, Column] = {}
        with self._columns_lock:
            for path in sorted(set(paths)):  # The one order in which their locks are taken.
                if (kind, path) not in self._columns:
                    self._columns[kind, path] = kind(path, self.language)
                found[path] = self._columns[kind, path]
        if behind := [column for column in found.values() if column.size < size]:
            with ExitStack() as stack:
                for column in behind:
                    stack.enter_context(column.lock)
                self._catch_up(behind, size)
        return cast("dict[str, C]", found)

    def _catch_up(self, columns: list[Column], size: int) -> None:
        bulk = size - min(column.size for column in columns) > _BATCH_ROWS
        while (start := min(column.size for column in columns)) < size:
            end = self._batch_end(start, size)
            batch = list(map(msgspec.json.decode, self.data.get(np.arange(start, end))))
            for column in columns:
                if column.size < end:
                    column.extend(batch[column.size - start :], column.size)
                    column.size = end
        for column in columns:
            column.settle()
        if bulk:
            release_free_memory()

    def _batch_end(self, start: int, size: int) -> int:
        offsets = self.data.offsets.values
        return min(
            size, start + _BATCH_ROWS, int(offsets.searchsorted(offsets[start] + _BATCH_BYTES))
        )

    def id_order(self, size: int) -> Rows:
        """At least the first `size` rows, dead ones too, sorted by id."""
        with self._id_order_lock:
            order, id_of = self._id_order, self.ids.__getitem__
            if len(order) >= size:
                return order
            if size - len(order) > len(order) // 16:
                order = np.array(sorted([*order.tolist(), *range(len(order), size)], key=id_of))
            else:
                rows = sorted(range(len(order), size), key=id_of)
                places = [bisect_left(order.data, id_of(row), key=id_of) for row in rows]
                order = np.insert(order, places, rows)
            self._id_order = order.astype(np.int32, copy=False)
            return self._id_order

    def has_much_garbage(self) -> bool:
        many = len(self.dead.values) * _ROW_OVERHEAD, len(self.ids) * _ROW_OVERHEAD
        heavy = self._dead_weight, self._weight
        return any(
            dead > max(whole * _GARBAGE_SHARE, _GARBAGE_IGNORED) for dead, whole in (many, heavy)
        )

    def compacted(self) -> "Table":
        """A new table of the live rows. This one stays as it is, for those who still read it."""
        alive = np.ones(len(self.ids), bool)
        alive[self.dead.values] = False
        new_rows = np.where(alive, np.cumsum(alive) - 1, -1).astype(np.int32)
        table, start = Table(self.language), 0
        while start < len(alive):
            end = self._batch_end(start, len(alive))
            rows, start = alive[start:end].nonzero()[0] + start, end
            data = self.data.get(rows)
            vector_bytes = self._weights.values[rows] - _ROW_OVERHEAD - list(map(len, data))
            table._append([self.ids[row] for row in rows.tolist()], data, vector_bytes)
        table._live_rows = {object_id: row for row, object_id in enumerate(table.ids)}
        table.dense = {name: field.renumbered(new_rows) for name, field in self.dense.items()}
        table.sparse = {name: field.renumbered(new_rows) for name, field in self.sparse.items()}
        with self._columns_lock:
            columns = list(self._columns.items())
        for key, column in columns:
            with column.lock:
                if copy := column.renumbered(new_rows):
                    table._columns[key] = copy
        return table
