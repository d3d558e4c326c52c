"""The collections that this replica holds in memory, each caught up before it is searched."""

import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlalchemy import Connection, select, text
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.exc import IntegrityError

from rankloop_common.database import Database
from rankloop_common.errors import DeadlineExceeded, FailedPrecondition
from rankloop_ranking.collections import store as collections
from rankloop_ranking.collections.directory import Current, Directory
from rankloop_ranking.index import MemoryIndex, Needs, Snapshot
from rankloop_ranking.models import Caller
from rankloop_ranking.objects import changes, store
from rankloop_ranking.objects.changes import Position
from rankloop_ranking.objects.indexed import indexed
from rankloop_ranking.tables import trainings

MAX_RESIDENTS = 4096
MAX_LOADS_AT_ONCE = 2
_PATIENT = text("SET LOCAL idle_in_transaction_session_timeout = '120s'")


class TooLarge(FailedPrecondition):
    def __init__(self, collection: str) -> None:
        super().__init__(
            "This collection is too large for the memory that a replica gives to searching. Move "
            f"it with `rankloop move {collection} --to opensearch`, or have the operator raise "
            "RANKLOOP_INDEX_MEMORY_MB. Its objects can still be read, listed and deleted."
        )


class _State(NamedTuple):
    position: Position
    snapshot: Snapshot
    fields: frozenset[str]
    """The stand-in fields whose visible vectors are loaded. Few collections ever search those, and
    padded to Google's sizes they are most of the memory."""


@dataclass
class _Resident:
    lock: threading.Lock = field(default_factory=threading.Lock)
    index: MemoryIndex | None = None
    state: _State | None = None
    overflow: tuple[int, frozenset[str]] | None = None
    """The stored bytes and the fields with which it last outgrew the budget."""
    used: float = 0.0

    @property
    def nbytes(self) -> int:
        return index.nbytes if (index := self.index) else 0

    def unload(self) -> None:
        self.index = self.state = None


class Replica:
    def __init__(self, db: Database, directory: Directory, budget_bytes: int) -> None:
        self._db, self._directory, self._budget = db, directory, budget_bytes
        self._lock = threading.Lock()
        self._residents: dict[str, _Resident] = {}
        self._loads = threading.Semaphore(MAX_LOADS_AT_ONCE)
        self._untrained: set[tuple[str, str]] = set()

    def open(self, current: Current, caller: Caller, needs: Needs) -> Snapshot:
        """The collection with every write up to `current`, at least."""
        entry = current.entry
        fields = frozenset(n for n, model in entry.models.items() if model.stands_in) & needs.fields
        with self._lock:
            resident = self._residents.get(entry.uid) or _Resident()
            self._residents[entry.uid], resident.used = resident, time.monotonic()
        state = resident.state
        if not (state and state.position == current.head and fields <= state.fields):
            _acquire(resident.lock, caller)
            try:
                state = self._catch_up(resident, current, fields, caller)
            finally:
                resident.lock.release()
        for name in needs.approximate:
            if (index := resident.index) and index.needs_training(name):
                self._untrained.add((entry.uid, name))
        return state.snapshot

    def holds(self, current: Current) -> bool:
        """Whether the collection is in memory, with nothing to catch up on."""
        resident = self._residents.get(current.entry.uid)
        return bool(resident and (state := resident.state) and state.position == current.head)

    @property
    def nbytes(self) -> int:
        with self._lock:
            return sum(resident.nbytes for resident in self._residents.values())

    def tidy(self) -> None:
        """Lets go of collections that were deleted or moved, or have grown past the budget."""
        with self._lock:
            residents = dict(self._residents)
        with self._db.autocommit() as connection:
            living = collections.in_memory(connection, list(residents))
            for uid, resident in residents.items():
                if uid not in living:
                    with self._lock:
                        self._residents.pop(uid, None)
                elif resident.nbytes > self._budget and (state := resident.state):
                    resident.overflow = store.total_bytes(connection, uid), state.fields
                    with resident.lock:
                        resident.unload()
        self._make_room(None)

    def train(self) -> None:
        """Builds the approximate indexes that searches have missed, or takes another replica's."""
        while self._untrained:
            uid, name = self._untrained.pop()
            resident = self._residents.get(uid)
            if resident and (index := resident.index) and index.needs_training(name):
                self._train(index, uid, name)

    def _train(self, index: MemoryIndex, uid: str, name: str) -> None:
        stored = select(trainings.c.saved).filter_by(collection_uid=uid, field=name)
        with self._db.autocommit() as connection:
            saved = connection.scalar(stored)
        if saved:
            index.restore(name, saved)
        if index.needs_training(name):
            values = {"saved": index.train(name)}
            statement = insert(trainings).values(collection_uid=uid, field=name, **values)
            upsert = statement.on_conflict_do_update(constraint=trainings.primary_key, set_=values)
            # The collection may have been deleted meanwhile.
            with suppress(IntegrityError), self._db.autocommit() as connection:
                connection.execute(upsert)

    def _catch_up(
        self, resident: _Resident, current: Current, fields: frozenset[str], caller: Caller
    ) -> _State:
        entry, index, state = current.entry, resident.index, resident.state
        if index and state and fields <= state.fields:
            if state.position == current.head:
                return state
            with self._db.snapshot() as tx:
                current = self._begin(tx, current)
                run = changes.after(tx, entry.uid, state.position, changes.KEPT_IDS)
                if run and run.end == current.head:
                    return self._apply(tx, resident, index, current, state.fields, run.ids)
        fields |= state.fields if state else set()
        del index, state  # So that the old index is freed before the new one grows.
        resident.unload()
        _acquire(self._loads, caller)
        try:
            with self._db.snapshot() as tx:
                current, stored_bytes = self._begin(tx, current), store.total_bytes(tx, entry.uid)
                if not self._may_fit(resident, stored_bytes, fields):
                    raise TooLarge(entry.id)
                # With room for some growth, which would otherwise begin with a copy of it all.
                index = resident.index = MemoryIndex(entry.definition.language, 2 * stored_bytes)
                return self._apply(tx, resident, index, current, fields, None)
        finally:
            self._loads.release()

    def _begin(self, tx: Connection, current: Current) -> Current:
        """The collection as this snapshot has it, whose objects may hold newer fields."""
        # Indexing a page takes time, and this transaction holds no lock that a write needs.
        tx.execute(_PATIENT)
        entry, head = self._directory.latest(tx, current.entry.uid, current.entry.id)
        return current._replace(entry=entry, head=head)

    def _may_fit(self, resident: _Resident, stored_bytes: int, fields: frozenset[str]) -> bool:
        """A load that is bound to fail would first push every other collection out."""
        if overflow := resident.overflow:
            return stored_bytes < overflow[0] or not fields >= overflow[1]
        return stored_bytes <= self._budget

    def _apply(
        self,
        tx: Connection,
        resident: _Resident,
        index: MemoryIndex,
        current: Current,
        fields: frozenset[str],
        ids: set[str] | None,
    ) -> _State:
        """Reads these objects again, or all. It outlasts its caller, for the next one's sake."""
        entry, uid, gone = current.entry, current.entry.uid, set(ids or ())
        try:
            pages = store.all_pages(tx, uid) if ids is None else store.pages(tx, uid, sorted(ids))
            for page in pages:
                index.apply([indexed(row, entry, fields) for row in page])
                gone.difference_update(row.id for row in page)
                if index.nbytes > self._budget:
                    resident.overflow = store.total_bytes(tx, uid), fields
                    raise TooLarge(entry.id)
                self._make_room(resident)
            if gone:
                index.apply(deletes=gone)
        except BaseException:
            resident.unload()
            raise
        state = resident.state = _State(current.head, index.snapshot(), fields)
        return state

    def _make_room(self, growing: _Resident | None) -> None:
        """Drops the collections that were searched longest ago. Their searches run to the end."""
        with self._lock:
            sizes = {uid: resident.nbytes for uid, resident in self._residents.items()}
            excess = sum(sizes.values()) - self._budget
            for uid, resident in sorted(self._residents.items(), key=lambda each: each[1].used):
                if excess <= 0 and len(self._residents) <= MAX_RESIDENTS:
                    return
                frees = sizes[uid] or len(self._residents) > MAX_RESIDENTS
                if frees and resident is not growing and not resident.lock.locked():
                    del self._residents[uid]
                    excess -= sizes[uid]


def _acquire(lock: "threading.Lock | threading.Semaphore", caller: Caller) -> None:
    if not lock.acquire(timeout=max(caller.seconds_left, 0)):
        raise DeadlineExceeded("The collection is still being loaded. Retry shortly.")
