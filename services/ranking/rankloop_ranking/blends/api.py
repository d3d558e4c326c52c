"""The handlers that read, set and reset a collection's blend."""

from typing import Annotated

from pydantic import AfterValidator, Field

from rankloop.ranking.v1 import blend_pb2 as pb
from rankloop_common.blend import DEFAULT_BLEND, SIGNAL_NAME
from rankloop_common.calls import Call
from rankloop_common.errors import Conflict
from rankloop_common.shapes import Shape, wrong
from rankloop_ranking.backend import Service, waiting_caller
from rankloop_ranking.collections import store
from rankloop_ranking.collections.directory import Entry
from rankloop_ranking.models import BLEND_RANKER

Bounded = Annotated[float, Field(ge=-1e6, le=1e6)]


class RerankerChanged(Conflict):
    """This blend was learnt with another reranker than the collection has now. Tune it again."""

    code = "reranker_changed"


class SignalWeight(Shape):
    signal: Annotated[str, Field(max_length=4096, pattern=f"^({SIGNAL_NAME.pattern})$")]
    weight: Bounded = 0


def _distinct(weights: list[SignalWeight]) -> list[SignalWeight]:
    if len({each.signal for each in weights}) < len(weights):
        raise wrong("list_distinct", "Each signal should have one weight")
    return weights


class NewBlend(Shape):
    weights: Annotated[
        list[SignalWeight], Field(min_length=1, max_length=128), AfterValidator(_distinct)
    ]
    bias: Bounded = 0
    reranker_digest: str = ""


class BlendService(Service):
    def GetBlend(self, request: pb.GetBlendRequest, call: Call) -> pb.Blend:
        entry = self.backend.directory.find(call.access.project_uid, request.collection)
        digest = self._reranker_digest(entry, call)
        learnt = entry.blend_for(digest)
        served = learnt or DEFAULT_BLEND
        return pb.Blend(
            object="blend",
            weights=[pb.SignalWeight(signal=s, weight=w) for s, w in served.weights.items()],
            bias=served.bias,
            learnt=learnt is not None,
            stale=learnt is None and entry.blend is not None,
            reranker_digest=digest,
        )

    def SetBlend(self, request: pb.SetBlendRequest, call: Call, new: NewBlend) -> pb.Blend:
        entry = self.backend.directory.find(call.access.project_uid, request.collection)
        digest = self._reranker_digest(entry, call)
        if new.reranker_digest not in ("", digest):
            raise RerankerChanged
        weights = {each.signal: each.weight for each in new.weights}
        return self._store(entry, store.LearntBlend(weights, new.bias, digest), call)

    def ResetBlend(self, request: pb.ResetBlendRequest, call: Call) -> pb.Blend:
        entry = self.backend.directory.find(call.access.project_uid, request.collection)
        return self._store(entry, None, call)

    def _store(self, entry: Entry, blend: store.LearntBlend | None, call: Call) -> pb.Blend:
        with self.backend.db.begin() as tx:
            store.set_blend(tx, entry.uid, blend)
        return self.GetBlend(pb.GetBlendRequest(collection=entry.id), call)

    def _reranker_digest(self, entry: Entry, call: Call) -> str:
        language = entry.definition.language
        return self.backend.catalog.reranker(BLEND_RANKER, language, waiting_caller(call)).digest
