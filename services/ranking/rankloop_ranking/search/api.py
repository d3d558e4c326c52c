"""The handlers that search, list and count a collection's objects."""

from collections.abc import Sequence

from google.rpc.status_pb2 import Status

from rankloop.ranking.v1 import search_service_pb2 as pb
from rankloop.ranking.v1.search_pb2 import OutputFields
from rankloop_common.calls import Call
from rankloop_common.errors import FailedPrecondition, InvalidArgument
from rankloop_common.wire import short_message
from rankloop_ranking import metrics
from rankloop_ranking.backend import Service
from rankloop_ranking.index import Hits
from rankloop_ranking.objects import store
from rankloop_ranking.pages import MAX_PAGE_SIZE, Pager, fill_page
from rankloop_ranking.reranking.scoring import FAILURES, switched_off
from rankloop_ranking.search import fusion
from rankloop_ranking.search.plans import Plan
from rankloop_ranking.search.reranking import Reranking
from rankloop_ranking.search.run import Run
from rankloop_ranking.search.signals import Signals

MAX_SEARCHES = 32
_V1 = "google.cloud.vectorsearch.v1"


class DataObjectSearchService(Service):
    def SearchDataObjects(
        self, request: pb.SearchDataObjectsRequest, call: Call
    ) -> pb.SearchDataObjectsResponse:
        run, reply = Run(self.backend, call, request.parent), pb.SearchDataObjectsResponse()
        plan = run.planner.plan(request, "")
        output = run.output([plan.output_fields])
        pager = Pager(request, run.entry.uid, default_size=MAX_PAGE_SIZE)
        [hits] = run.search([plan])
        start = int(pager.after) if pager.after.isdigit() else 0
        page = _cut(hits, start, start + pager.size)
        if request.page_size:
            end = start + run.answer(reply, [plan], page, output)
            reply.next_page_token = pager.token(str(end)) if end < len(hits.ids) else ""
        else:
            run.answer_all(reply, [plan], page, output)
        _finish(run, call, [reply])
        return reply

    def QueryDataObjects(
        self, request: pb.QueryDataObjectsRequest, call: Call
    ) -> pb.QueryDataObjectsResponse:
        run, reply = Run(self.backend, call, request.parent), pb.QueryDataObjectsResponse()
        passes = run.planner.filter(request.filter, "filter")
        output, pager = run.output([request.output_fields]), Pager(request, run.entry.uid)
        if passes is None:  # So a collection can be listed without being loaded.
            with self.backend.db.autocommit() as connection:
                ids = store.ids_after(connection, run.entry.uid, pager.after, pager.size + 1)
        else:
            ids = run.open().ids(passes, after=pager.after, limit=pager.size + 1)
        page = ids[: pager.size]
        token = fill_page(pager, reply.data_objects, run.objects(page, output), call.rest)
        reply.next_page_token = token or (pager.token(page[-1]) if len(ids) > len(page) else "")
        return reply

    def AggregateDataObjects(
        self, request: pb.AggregateDataObjectsRequest, call: Call
    ) -> pb.AggregateDataObjectsResponse:
        run, reply = Run(self.backend, call, request.parent), pb.AggregateDataObjectsResponse()
        if request.aggregate != pb.COUNT:
            raise InvalidArgument("aggregate: must be COUNT.")
        passes = run.planner.filter(request.filter, "filter")
        at_hand = run.entry.cluster_index or self.backend.replica.holds(run.current)
        if passes is None and not at_hand:  # So that it need not be loaded.
            with self.backend.db.autocommit() as connection:
                count = store.count(connection, run.entry.uid)
        else:
            count = run.open().count(passes)
        reply.aggregate_results.add()["count"] = count
        return reply

    def BatchSearchDataObjects(
        self, request: pb.BatchSearchDataObjectsRequest, call: Call
    ) -> pb.BatchSearchDataObjectsResponse:
        run, reply = Run(self.backend, call, request.parent), pb.BatchSearchDataObjectsResponse()
        if not 1 <= len(request.searches) <= MAX_SEARCHES:
            raise InvalidArgument(f"searches: a batch holds 1 to {MAX_SEARCHES}.")
        plans = [run.planner.plan(s, f"searches[{at}].") for at, s in enumerate(request.searches)]
        wants_signals = request.metadata_options.search_signals_enabled and call.package != _V1
        if request.HasField("combine"):
            self._combine(run, call, request.combine, plans, wants_signals, reply.results.add())
        else:
            outputs = [run.output([plan.output_fields]) for plan in plans]
            lists = run.search(plans)
            signals = Signals(plans, lists) if wants_signals else None
            for plan, hits, output in zip(plans, lists, outputs, strict=True):
                run.answer_all(reply.results.add(), [plan], hits, output, signals)
        _finish(run, call, reply.results, timed=wants_signals)
        return reply

    def _combine(
        self,
        run: Run,
        call: Call,
        combine: pb.BatchSearchDataObjectsRequest.CombineResultsOptions,
        plans: Sequence[Plan],
        wants_signals: bool,
        reply: pb.SearchDataObjectsResponse,
    ) -> None:
        ranker = combine.ranker
        if not ranker.HasField("rrf"):
            raise InvalidArgument("combine.ranker.rrf: required, also before a vertex_ranker.")
        weights = fusion.check_weights(ranker.rrf.weights, len(plans), "combine.ranker.rrf.weights")
        asked: list[OutputFields] = [plan.output_fields for plan in plans]
        output = run.output([combine.output_fields] if combine.HasField("output_fields") else asked)
        if combine.top_k < 0:
            raise InvalidArgument("combine.top_k: must not be negative.")
        reranking = None
        if ranker.HasField("vertex_ranker"):
            reranking = Reranking(ranker.vertex_ranker, run.entry, self.backend)
            run.reads_data = True
            if combine.top_k > reranking.top_n:
                raise InvalidArgument("combine.top_k: may not pass the vertex_ranker's top_n.")
            if not run.current.may_rerank:
                raise FailedPrecondition(switched_off(call.access))

        lists = run.search(plans)
        signals = Signals(plans, lists)
        with run.stage("fuse"):
            hits = signals.fused = fusion.fuse(lists, weights)
        if reranking and hits.ids:
            hits = _cut(hits, 0, reranking.top_n)
            try:
                with run.stage("rerank"):
                    signals.reranked = reranking.run(run, hits.ids, signals.findings(hits.ids))
                hits = signals.reranked.hits
            except FAILURES as failure:
                metrics.FALLBACKS.labels(failure.status.name).inc()
                warning = Status(code=failure.status.value[0], message=short_message(failure))
                reply.search_response_metadata.warnings.append(warning)
        hits = _cut(hits, 0, combine.top_k or None)
        run.answer_all(reply, plans, hits, output, signals if wants_signals else None)
        if signals.reranked:  # Last, so that a refused reply costs nothing.
            self.backend.meter.charge(call.access.project_uid, signals.reranked.units)


def _cut(hits: Hits, start: int, end: int | None) -> Hits:
    return Hits(hits.ids[start:end], hits.scores[start:end])


def _finish(
    run: Run, call: Call, lists: Sequence[pb.SearchDataObjectsResponse], timed: bool = False
) -> None:
    if call.package == _V1:
        for found in lists:
            found.ClearField("search_response_metadata")
    if call.rest or timed:
        call.set_header("server-timing", run.timings)
