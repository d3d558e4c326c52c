"""What the other services ask about callers, deletions and models."""

from rankloop.ingest.v1 import access_pb2 as pb
from rankloop_common.calls import Call
from rankloop_ingest.backend import Backend
from rankloop_ingest.projects import deletion, store


class AccessService(Backend):
    def Authorize(self, request: pb.AuthorizeRequest, call: Call) -> pb.Access:
        return self.gatekeeper.authorize(request)

    def FindDeleted(self, request: pb.FindDeletedRequest, call: Call) -> pb.FindDeletedResponse:
        with self.db.autocommit() as tx:
            return pb.FindDeletedResponse(uids=deletion.find_deleted(tx, list(request.uids)))

    def GetModelSource(self, request: pb.GetModelSourceRequest, call: Call) -> pb.ModelSource:
        with self.db.autocommit() as tx:
            model = store.get_model(tx, request.project_uid, request.slug)
        return pb.ModelSource(revision=model.revision, source=model.source)
