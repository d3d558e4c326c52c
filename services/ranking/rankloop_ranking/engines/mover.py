"""Moves a live collection to an engine: copies it, compares searches, and only then switches.

The old engine answers until the switch. Any replica takes up a move that another has dropped.
"""

import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from sqlalchemy import text

from rankloop_common.database import Database
from rankloop_common.errors import (
    DeadlineExceeded,
    FailedPrecondition,
    NotFound,
    Refusal,
    Unavailable,
)
from rankloop_common.serving import Chore
from rankloop_ranking.collections.directory import Current, Directory
from rankloop_ranking.engines import moves
from rankloop_ranking.engines.comparison import MIN_RECALL, SAMPLED_OBJECTS, Comparison
from rankloop_ranking.engines.moves import Move, Superseded
from rankloop_ranking.engines.router import Engines
from rankloop_ranking.index import Hits, Needs, Snapshot
from rankloop_ranking.models import Caller
from rankloop_ranking.objects import store
from rankloop_ranking.objects.indexed import semantic_field
from rankloop_ranking.search.plans import Plan

MOVES_AT_ONCE = 2
STEP_SECONDS = 1800
_SAMPLED_AMONG = 200_000

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Mover:
    db: Database
    directory: Directory
    engines: Engines
    _running: set[Move] = field(default_factory=set)
    _loaded: set[str] = field(default_factory=set)

    def chores(self) -> list[Chore]:
        runners = [Chore(1, self.run)] * MOVES_AT_ONCE
        return [*runners, Chore(3, self.renew), Chore(1, self.load_ahead)]

    def run(self) -> None:
        """Takes one move to its end, or until a fault that may pass."""
        with self.db.begin() as tx:
            move = moves.lease_due(tx)
        if move:
            self._running.add(move)
            try:
                with suppress(Superseded):
                    self._run(move)
            finally:
                self._running.remove(move)

    def renew(self) -> None:
        """One step of a move can outlast a lease."""
        for move in self._running.copy():
            with suppress(Superseded):
                self._note(move)

    def load_ahead(self) -> None:
        """Loads the collections that are moving to memory, so that no search waits for that."""
        with self.db.autocommit() as connection:
            coming = moves.under_way(connection, "memory")
        self._loaded.intersection_update(move.id for move in coming)
        for move in coming:
            if move.id not in self._loaded:
                self._loaded.add(move.id)
                with (
                    suppress(Superseded, NotFound),
                    self.db.autocommit() as connection,
                    moves.loading(connection, move),
                ):
                    self._load_or_give_up(move)

    def _run(self, move: Move) -> None:
        try:
            if move.engine == "memory":
                self._count(move)
                self._load(move)
            elif move.stage == "copying":
                self._copy(move)
            self._compare(move)
            self._switch(move)
        except (Unavailable, DeadlineExceeded) as refusal:  # It goes on when its lease is over.
            _log.warning("A move is held up", extra={"cause": type(refusal).__name__})
            self._note(move, problem=refusal.message)
        except Refusal as refusal:
            self._give_up(move, refusal)

    def _count(self, move: Move) -> int:
        """Notes the number of objects, and returns their stored bytes."""
        with self.db.begin() as tx:
            tx.execute(text(f"SET LOCAL statement_timeout = '{STEP_SECONDS}s'"))
            objects = store.count(tx, move.collection_uid)
            stored_bytes = store.total_bytes(tx, move.collection_uid)
        self._note(move, objects_total=objects)
        return stored_bytes

    def _copy(self, move: Move) -> None:
        follower, last_id, done = self.engines.follower, move.last_id, move.objects_done
        if not last_id:
            follower.create(move.id, self._count(move), _deadline())
        while True:
            with self.db.autocommit() as connection:
                ids = store.ids_after(connection, move.collection_uid, last_id, store.PAGE_ROWS)
            if not ids:
                return follower.finish_copy(move.id, _deadline())
            follower.copy(move.id, ids, _deadline())
            last_id, done = ids[-1], done + len(ids)
            self._note(move, last_id=last_id, objects_done=done, problem=None)

    def _load_or_give_up(self, move: Move) -> None:
        try:
            self._load(move)
        except FailedPrecondition as refusal:
            self._give_up(move, refusal)

    def _load(self, move: Move) -> None:
        """The first search of a field builds its index, which may then be too large."""
        plans = self._comparison(move).plans
        self._answers(move, plans)
        self.engines.replica.train()
        self.engines.replica.tidy()
        self._open(move, self._current(move), plans)

    def _compare(self, move: Move) -> None:
        comparison, last_id, done = self._comparison(move), "", 0
        while True:
            self._note(move, stage="comparing", objects_done=done, problem=None)
            with self.db.autocommit() as connection:
                page = store.page_after(connection, move.collection_uid, last_id)
            if not page:
                break
            comparison.take(page)
            last_id, done = page[-1].id, done + len(page)
        answers = self._answers(move, comparison.plans)
        with self.db.autocommit() as connection:
            etags = store.etags(connection, move.collection_uid, comparison.expected_ids)
        recall = comparison.recall(answers, etags.get)
        self._note(move, searches=len(answers), recall=recall)
        if recall < MIN_RECALL:
            raise FailedPrecondition(
                f"Recall in a sample of {len(answers)} searches was {recall:.3f}, under "
                f"{MIN_RECALL}, so the collection stays where it was. For OpenSearch's graphs, the "
                "operator can raise RANKLOOP_OPENSEARCH_CANDIDATES."
            )

    def _switch(self, move: Move) -> None:
        while move.engine == "memory":
            with self.db.autocommit() as connection:
                moves.note(connection, move)
                if moves.all_have_loaded(connection, move):
                    break
            time.sleep(0.2)
        with self.db.begin() as tx:
            moves.switch(tx, move)

    def _comparison(self, move: Move) -> Comparison:
        uid = move.collection_uid
        with self.db.snapshot() as tx:
            entry, _ = self.directory.latest(tx, uid, move.collection_id)
            ids = store.some_ids(tx, uid, SAMPLED_OBJECTS, _SAMPLED_AMONG)
            sample, _ = store.first_page(tx, uid, ids)
        return Comparison(entry, sample)

    def _answers(self, move: Move, plans: Sequence[Plan]) -> list[Hits]:
        current = self._current(move)
        return [plan.run(self._open(move, current, plans)) for plan in plans]

    def _current(self, move: Move) -> Current:
        with self.db.snapshot() as tx:
            entry, head = self.directory.latest(tx, move.collection_uid, move.collection_id)
        return Current(entry, head, may_rerank=False)

    def _open(self, move: Move, current: Current, plans: Sequence[Plan]) -> Snapshot:
        """The collection on the engine that it is moving to."""
        if move.engine == "opensearch":
            return self.engines.follower.open(move.id, current.head, False, _deadline())
        entry, fields = current.entry, frozenset(plan.field for plan in plans if plan.field)
        indexed = {*entry.indexes.values()}
        indexed |= {semantic_field(entry, name) for name in indexed & entry.models.keys()}
        caller = Caller(entry.uid, _deadline())
        return self.engines.replica.open(current, caller, Needs(fields, fields & indexed))

    def _note(self, move: Move, **values: object) -> None:
        with self.db.autocommit() as connection:
            moves.note(connection, move, **values)

    def _give_up(self, move: Move, refusal: Refusal) -> None:
        with self.db.begin() as tx:
            moves.give_up(tx, move, "failed", refusal.message)


def _deadline() -> float:
    return time.monotonic() + STEP_SECONDS
