"""Runs the searches of one call on one snapshot, and fills its reply with their objects."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from typing import Any

import msgspec

from rankloop.ranking.v1.data_object_pb2 import DataObject
from rankloop.ranking.v1.search_pb2 import OutputFields
from rankloop.ranking.v1.search_service_pb2 import SearchDataObjectsResponse
from rankloop_common import telemetry
from rankloop_common.calls import Call
from rankloop_common.errors import InvalidArgument
from rankloop_ranking import metrics, names
from rankloop_ranking.backend import Backend, caller_of
from rankloop_ranking.index import Hits, Needs, Snapshot
from rankloop_ranking.objects import store
from rankloop_ranking.objects.output import Body, Output
from rankloop_ranking.objects.store import Stored
from rankloop_ranking.objects.vectors import Floats
from rankloop_ranking.pages import Room
from rankloop_ranking.search.plans import Meaning, Plan, Planner
from rankloop_ranking.search.signals import Signals

# A long download of a model must not hold every search until its deadline.
PATIENCE_SECONDS = 60.0

_stage_seconds = cache(metrics.STAGE_SECONDS.labels)


class ReplyTooLarge(InvalidArgument):
    """The reply would pass 32 MiB. Ask for less: a smaller top_k, or fewer output_fields."""


class Run:
    """One call about one collection."""

    def __init__(self, backend: Backend, call: Call, parent: str) -> None:
        self._backend, self._parent = backend, parent
        self._seconds = defaultdict[str, float](float)
        name = names.parse(parent, "parent", "collections")
        self.current = backend.directory.current(call.access.project_uid, name.ids[0])
        self.entry = self.current.entry
        self.caller = replace(caller_of(call), patience=PATIENCE_SECONDS)
        self.end_turn = call.end_turn
        self.planner = Planner(self.entry, name)
        self.snapshot: Snapshot | None = None
        self.reads_data = False
        """Set before `open`, by whatever is going to read the data of the hits."""
        self._room = Room(call.rest)

    @property
    def timings(self) -> str:
        """What each stage took, as a `Server-Timing` header."""
        return ", ".join(f"{name};dur={took * 1000:.2f}" for name, took in self._seconds.items())

    @contextmanager
    def stage(self, name: str, place: int | str = "") -> Iterator[None]:
        """Times a stage, for the metrics, the trace and `timings`."""
        began = time.perf_counter()
        try:
            with telemetry.span(name):
                yield
        finally:
            seconds = time.perf_counter() - began
            _stage_seconds(name).observe(seconds)
            self._seconds[f"{name}{place}"] += seconds

    def output(self, asked: Sequence[OutputFields]) -> Output:
        output = Output(self._parent, self.entry.definition, asked)
        self.reads_data |= output.wants_data or output.wants_row
        return output

    def open(self, plans: Sequence[Plan] = ()) -> Snapshot:
        fields = frozenset(plan.field for plan in plans if plan.field)
        approximate = frozenset(plan.field for plan in plans if plan.index)
        needs = Needs(fields, approximate, self.reads_data)
        if self.entry.cluster_index:  # From here on the call mostly waits for the cluster.
            self.end_turn()
        with self.stage("sync"):
            self.snapshot = self._backend.engines.open(self.current, self.caller, needs)
        return self.snapshot

    def search(self, plans: Sequence[Plan]) -> list[Hits]:
        snapshot, lists = self.open(plans), []
        if meanings := {plan.query for plan in plans if isinstance(plan.query, Meaning)}:
            with self.stage("embed"):
                self._embed(plans, meanings)
        for place, plan in enumerate(plans):
            self.caller.check()
            with self.stage("search", place):
                lists.append(plan.run(snapshot))
        return lists

    def answer(
        self,
        reply: SearchDataObjectsResponse,
        plans: Sequence[Plan],
        hits: Hits,
        output: Output,
        signals: Signals | None = None,
    ) -> int:
        """Adds the hits for as long as the reply has room. Returns how many it got through."""
        if index := next((plan.index for plan in plans if plan.index), None):
            reply.search_response_metadata.used_index.name = f"{self._parent}/indexes/{index}"
        elif any(plan.field for plan in plans):
            reply.search_response_metadata.used_knn = True
        places = {id: place for place, id in enumerate(hits.ids)}
        add, takes = reply.results.add, self._room.takes
        with self.stage("fetch"):
            for id, body in self._bodies(hits.ids, output):
                result = add()
                result.distance = hits.scores[places[id]]
                output.fill(result.data_object, id, body)
                if signals:
                    signals.add_to(result, id, places[id] + 1)
                if not takes(result):
                    del reply.results[-1]
                    return places[id]
        return len(places)

    def answer_all(
        self,
        reply: SearchDataObjectsResponse,
        plans: Sequence[Plan],
        hits: Hits,
        output: Output,
        signals: Signals | None = None,
    ) -> None:
        if self.answer(reply, plans, hits, output, signals) < len(hits.ids):
            raise ReplyTooLarge

    def data(self, id: str) -> dict[str, Any]:
        """The whole data of an object that a search has found."""
        assert self.snapshot
        [data] = self.snapshot.data([id])
        return msgspec.json.decode(data, type=dict[str, Any])

    def objects(self, ids: Sequence[str], output: Output) -> Iterator[tuple[str, DataObject]]:
        for id, body in self._bodies(ids, output):
            yield id, output.fill(DataObject(), id, body)

    def _bodies(self, ids: Sequence[str], output: Output) -> Iterator[tuple[str, Body]]:
        """From memory if that has enough. An object that was deleted just now may be left out."""
        if not output.wants_row and not output.wants_data:
            yield from ((id, None) for id in ids)
        elif not output.wants_row and self.snapshot:
            yield from zip(ids, self.snapshot.data(ids), strict=True)
        else:
            while ids:  # No connection is held while the snapshot waits for a cluster.
                with self._backend.db.autocommit() as connection:
                    page, covered = store.first_page(connection, self.entry.uid, ids)
                yield from ((row.id, row) for row in self._as_searched(page))
                ids = ids[covered:]

    def _as_searched(self, rows: list[Stored]) -> list[Stored]:
        """Data that was written since the search may not pass its filter. Such an object keeps the
        data that did, with an etag that is stale."""
        if not self.snapshot:
            return rows
        searched = self.snapshot.data(row.id for row in rows)
        return [
            row if row.data == data else row._replace(data=data, etag=0)
            for row, data in zip(rows, searched, strict=True)
        ]

    def _embed(self, plans: Sequence[Plan], wanted: set[Meaning]) -> None:
        self.end_turn()
        vectors: dict[Meaning, Floats] = {}
        for pin in {meaning.pin for meaning in wanted}:
            embedder = self._backend.catalog.pinned_embedder(pin, self.caller)
            texts = [meaning.text for meaning in wanted if meaning.pin == pin]
            rows = embedder.embed(texts, "query", self.caller).vectors
            vectors |= {Meaning(pin, text): row for text, row in zip(texts, rows, strict=True)}
        for plan in plans:
            if isinstance(plan.query, Meaning):
                plan.query = vectors[plan.query]
