"""The reranking step of a batch search."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from rankloop.ranking.v1.search_service_pb2 import VertexRanker
from rankloop_common import blend
from rankloop_common.errors import InvalidArgument
from rankloop_ranking.backend import Backend
from rankloop_ranking.collections.directory import Entry
from rankloop_ranking.index import Hits
from rankloop_ranking.models import BLEND_RANKER
from rankloop_ranking.reranking.scoring import MAX_RECORDS, Record
from rankloop_ranking.search.fusion import best_first
from rankloop_ranking.search.run import Run
from rankloop_ranking.search.signals import Reranked
from rankloop_ranking.templates import Template

_WHERE = "combine.ranker.vertex_ranker"
_REPLY_SECONDS = 0.2


class Reranking:
    """Making one refuses a `vertex_ranker` that breaks a rule."""

    def __init__(self, ranker: VertexRanker, entry: Entry, backend: Backend) -> None:
        self._ranker, self._entry, self._backend = ranker, entry, backend
        backend.scorer.check_model(ranker.model, f"{_WHERE}.model")
        if not 1 <= ranker.top_n <= MAX_RECORDS:
            raise InvalidArgument(f"{_WHERE}.top_n: must be 1 to {MAX_RECORDS:,}.")
        self.top_n = ranker.top_n
        spec, where = ranker.text_record_spec, f"{_WHERE}.text_record_spec"
        if not spec.query:
            raise InvalidArgument(f"{where}.query: required.")
        if not spec.title_template and not spec.content_template:
            raise InvalidArgument(f"{where}: set title_template, content_template or both.")
        fields = entry.definition.fields
        self._title = Template(spec.title_template, fields, f"{where}.title_template")
        self._content = Template(spec.content_template, fields, f"{where}.content_template")

    def run(
        self, run: Run, ids: Sequence[str], findings: Mapping[str, Sequence[blend.Finding]]
    ) -> Reranked:
        """Raises one of `scoring.FAILURES`, early enough for the fused list to arrive in time."""
        left, model = run.caller.seconds_left, self._ranker.model
        reserve = max(min(_REPLY_SECONDS, left / 2), left / 10)
        caller = replace(run.caller, deadline=run.caller.deadline - reserve)
        bodies = map(run.data, ids)
        records = (Record(self._title.fill(data), self._content.fill(data)) for data in bodies)
        language, query = self._entry.definition.language, self._ranker.text_record_spec.query
        scored = self._backend.scorer.score(
            model, language, query, records, caller, run.end_turn, self._backend.rerank_seconds
        )
        values = logits = dict(zip(ids, scored.logits, strict=True))
        if model == BLEND_RANKER:
            mix = (self._entry.blend_for(scored.reranker_digest) or blend.DEFAULT_BLEND).mix
            rows = blend.signals(
                [blend.Candidate(logits[id], rank, findings[id]) for rank, id in enumerate(ids, 1)]
            )
            values = dict(zip(ids, map(mix, rows), strict=True))
        order = best_first(values)
        return Reranked(Hits(order.ids, [*map(blend.logistic, order.scores)]), logits, scored.units)
