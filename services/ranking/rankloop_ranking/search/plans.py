"""Checks one search of a request, and turns it into a plan that runs on a snapshot."""

from dataclasses import dataclass

import numpy as np
from google.protobuf.json_format import MessageToDict
from google.protobuf.struct_pb2 import Struct

from rankloop.ranking.v1 import index_pb2
from rankloop.ranking.v1 import search_pb2 as pb
from rankloop.ranking.v1.search_service_pb2 import SearchDataObjectsRequest
from rankloop_common.blend import search_key
from rankloop_common.errors import InvalidArgument
from rankloop_ranking import names, structs
from rankloop_ranking.collections.directory import Entry
from rankloop_ranking.index import (
    Filter,
    Hits,
    Snapshot,
    SparseVector,
    TextQuery,
    parse_filter,
    parse_structured,
    parse_text,
)
from rankloop_ranking.models import Pin
from rankloop_ranking.objects import vectors
from rankloop_ranking.objects.indexed import semantic_field
from rankloop_ranking.objects.vectors import Floats

DEFAULT_TOP_K = 10
MAX_TOP_K = 1000
MAX_EMBEDDED_CHARACTERS = 65_536

AnySearch = pb.VectorSearch | pb.SemanticSearch | pb.TextSearch


@dataclass(frozen=True)
class Meaning:
    """A query that is yet to be embedded."""

    pin: Pin
    text: str


@dataclass
class Plan:
    """`field` is the engine's vector field, and empty for a text search. `index` is the id of the
    index that may be used, and `key` names the search in a blend."""

    key: str
    query: "Floats | SparseVector | Meaning | TextQuery"
    top_k: int
    filter: "Filter | None"
    output_fields: pb.OutputFields
    field: str = ""
    index: str | None = None
    cosine: bool = False

    def run(self, snapshot: Snapshot) -> Hits:
        query, top_k, where, cosine = self.query, self.top_k, self.filter, self.cosine
        assert not isinstance(query, Meaning)
        if isinstance(query, SparseVector):
            return snapshot.search_sparse(
                self.field, query, top_k=top_k, where=where, cosine=cosine
            )
        if isinstance(query, np.ndarray):
            return snapshot.search_dense(
                self.field, query, top_k=top_k, where=where, cosine=cosine, exact=not self.index
            )
        return snapshot.search_text(query, top_k=top_k, where=where)


@dataclass(frozen=True)
class Planner:
    entry: Entry
    collection: names.Name

    def plan(self, holder: pb.Search | SearchDataObjectsRequest, where: str) -> Plan:
        """`where` is the holder's place in the request: empty, or like `searches[1].`."""
        match holder.WhichOneof("search_type"):
            case "vector_search":
                return self._by_vector(holder.vector_search, f"{where}vector_search")
            case "semantic_search":
                return self._by_meaning(holder.semantic_search, f"{where}semantic_search")
            case "text_search":
                return self._by_text(holder.text_search, f"{where}text_search")
        raise InvalidArgument(
            f"{where}search_type: set one of vector_search, semantic_search and text_search."
        )

    def filter(self, source: Struct, where: str) -> "Filter | None":
        return parse_filter(structs.to_dict(source, where), self.entry.definition.fields, where)

    def _by_vector(self, search: pb.VectorSearch, where: str) -> Plan:
        slot = self.entry.definition.slot(search.search_field, f"{where}.search_field")
        query: Floats | SparseVector
        if search.HasField("sparse_vector"):
            query = vectors.check_sparse(search.sparse_vector, slot, f"{where}.sparse_vector")
        else:
            query = vectors.check_dense(search.vector, slot, f"{where}.vector")
        if search.distance_metric not in index_pb2.DistanceMetric.values():
            raise InvalidArgument(f"{where}.distance_metric: is DOT_PRODUCT or COSINE_DISTANCE.")
        plan = self._plan(search_key("vector", [slot.name]), query, search, where)
        plan.field, plan.index = slot.name, self._index(search, where)
        plan.cosine = search.distance_metric == index_pb2.COSINE_DISTANCE
        return plan

    def _by_meaning(self, search: pb.SemanticSearch, where: str) -> Plan:
        name = self.entry.definition.slot(search.search_field, f"{where}.search_field").name
        if name not in self.entry.models:
            raise InvalidArgument(f"{where}.search_field: `{name}` has no vertex_embedding_config.")
        if not search.search_text:
            raise InvalidArgument(f"{where}.search_text: required.")
        query = Meaning(self.entry.models[name].pin, search.search_text[:MAX_EMBEDDED_CHARACTERS])
        plan = self._plan(search_key("semantic", [name]), query, search, where)
        plan.field, plan.index = semantic_field(self.entry, name), self._index(search, where)
        return plan

    def _by_text(self, search: pb.TextSearch, where: str) -> Plan:
        definition, paths = self.entry.definition, search.data_field_names
        if not search.HasField("structured_query"):
            query = parse_text(
                search.search_text,
                paths,
                definition.fields,
                language=definition.language,
                match_all=definition.match_all,
                where=where,
            )
        elif search.search_text or paths:
            raise InvalidArgument(
                f"{where}.structured_query: leave search_text and data_field_names empty with it."
            )
        else:
            query = parse_structured(
                MessageToDict(search.structured_query, preserving_proto_field_name=True),
                definition.fields,
                language=definition.language,
                where=f"{where}.structured_query",
            )
        return self._plan(search_key("text", paths), query, search, where)

    def _plan(
        self,
        key: str,
        query: "Floats | SparseVector | Meaning | TextQuery",
        search: AnySearch,
        where: str,
    ) -> Plan:
        top_k = search.top_k if search.HasField("top_k") else DEFAULT_TOP_K
        if not 1 <= top_k <= MAX_TOP_K:
            raise InvalidArgument(f"{where}.top_k: must be 1 to {MAX_TOP_K:,}.")
        passes = self.filter(search.filter, f"{where}.filter")
        return Plan(key, query, top_k, passes, search.output_fields)

    def _index(self, search: pb.VectorSearch | pb.SemanticSearch, where: str) -> str | None:
        hint, indexes = search.search_hint, self.entry.indexes
        kind = hint.WhichOneof("index_type")
        if kind == "knn_hint" or hint.use_knn:
            return None
        if kind not in ("index_hint", "use_index"):
            return next((id for id in indexes if indexes[id] == search.search_field), None)
        named: pb.SearchHint.IndexHint = getattr(hint, kind)
        where = f"{where}.search_hint.{kind}"
        tuning = named.dense_scann_params
        in_range = 0 <= tuning.search_leaves_pct <= 100 and 0 <= tuning.target_recall <= 1
        if not in_range or tuning.initial_candidate_count < 0:
            raise InvalidArgument(f"{where}.dense_scann_params: a value is out of its range.")
        _, id = names.parse_below(self.collection, named.name, f"{where}.name", "indexes").ids
        if id not in indexes:
            raise names.not_found("indexes", id)
        if indexes[id] != search.search_field:
            raise InvalidArgument(f"{where}.name: that index is not on the search_field.")
        return id
