"""The handlers that rerank the caller's own records, for Google's and for Cohere's clients."""

import uuid
from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from rankloop.ranking.v1 import cohere_pb2, rank_pb2
from rankloop_common import blend
from rankloop_common.calls import Call
from rankloop_common.errors import (
    FailedPrecondition,
    Forbidden,
    InvalidArgument,
    Refusal,
    Unavailable,
)
from rankloop_common.shapes import WHOLE, Shape
from rankloop_ranking import names
from rankloop_ranking.backend import Backend, Service, caller_of
from rankloop_ranking.models import BLEND_RANKER, DEFAULT_RANKER, RerankingUnavailable
from rankloop_ranking.projects import store as projects
from rankloop_ranking.reranking.scoring import MAX_RECORDS, Record, switched_off
from rankloop_ranking.shapes import AnyText, SomeText


class Documents(Shape):
    model: AnyText = ""
    query: SomeText
    documents: Annotated[list[AnyText], Field(min_length=1, max_length=MAX_RECORDS)]
    top_n: Annotated[int, Field(ge=1), WHOLE] | None = None


class RankService(Service):
    def Rank(self, request: rank_pb2.RankRequest, call: Call) -> rank_pb2.RankResponse:
        # The config's own id picks nothing, so it may be anything.
        config = request.ranking_config.rpartition("/")[0]
        names.parse(f"{config}/any", "ranking_config", "rankingConfigs")
        if not request.query:
            raise InvalidArgument("query: required.")
        if not 1 <= len(request.records) <= MAX_RECORDS:
            raise InvalidArgument(f"records: send 1 to {MAX_RECORDS:,}.")
        records = [Record(record.title, record.content) for record in request.records]
        if ("", "") in records:
            place = records.index(Record("", ""))
            raise InvalidArgument(f"records[{place}]: needs a title or a content.")
        model = request.model or DEFAULT_RANKER
        ranked, _ = _rank(self.backend, call, model, request.query, records, FailedPrecondition)
        reply = rank_pb2.RankResponse()
        for place, score in ranked[: request.top_n if request.top_n > 0 else None]:
            record = reply.records.add(id=request.records[place].id, score=score)
            if not request.ignore_record_details_in_response:
                record.title, record.content = records[place]
        return reply


class CohereService(Service):
    def Rerank(
        self, request: cohere_pb2.RerankRequest, call: Call, sent: Documents
    ) -> cohere_pb2.RerankResponse:
        model = sent.model or DEFAULT_RANKER
        if model.startswith("rerank-") and not self.backend.catalog.has_reranker(model):
            model = DEFAULT_RANKER
        records = [Record("", document) for document in sent.documents]
        ranked, units = _rank(self.backend, call, model, sent.query, records, Forbidden)
        reply = cohere_pb2.RerankResponse(id=str(uuid.uuid4()))
        reply.meta.billed_units.search_units = units
        for place, score in ranked[: sent.top_n]:
            reply.results.add(index=place, relevance_score=score)
        return reply


def _rank(
    backend: Backend,
    call: Call,
    model: str,
    query: str,
    records: Sequence[Record],
    when_off: type[Refusal],
) -> tuple[list[tuple[int, float]], int]:
    """Each record's place in the request and its score, best first; and the units that it cost."""
    backend.scorer.check_model(model, "model")
    uid = call.access.project_uid
    with backend.db.autocommit() as connection:
        project = projects.read(connection, uid)
    if not project.enabled:
        raise when_off(switched_off(call.access))
    try:
        scored = backend.scorer.score(
            model, project.language, query, records, caller_of(call), call.end_turn
        )
    except RerankingUnavailable:
        raise Unavailable("Reranking is temporarily unavailable.") from None
    backend.meter.charge(uid, scored.units)
    values = scored.logits
    if model == BLEND_RANKER:
        candidates = [blend.Candidate(logit, rank) for rank, logit in enumerate(values, 1)]
        values = [blend.DEFAULT_BLEND.mix(row) for row in blend.signals(candidates)]
    order = sorted(range(len(values)), key=lambda place: -values[place])
    return [(place, blend.logistic(values[place])) for place in order], scored.units
