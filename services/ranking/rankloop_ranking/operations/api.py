"""The handlers that read operations again."""

from contextlib import closing

from google.longrunning import operations_pb2 as pb
from google.protobuf.empty_pb2 import Empty

from rankloop_common.calls import Call
from rankloop_ranking import names
from rankloop_ranking.backend import Service
from rankloop_ranking.operations import store
from rankloop_ranking.pages import Pager, fill_page, refuse_filter


class Operations(Service):
    def GetOperation(self, request: pb.GetOperationRequest, call: Call) -> pb.Operation:
        name = names.parse(request.name, "name", "operations")
        with self.backend.db.autocommit() as connection:
            row = store.find(connection, call.access.project_uid, name.ids[0])
        return store.to_message(row, name.root)

    def ListOperations(
        self, request: pb.ListOperationsRequest, call: Call
    ) -> pb.ListOperationsResponse:
        root, project = names.parse(request.name, "name").root, call.access.project_uid
        refuse_filter(request)
        pager, reply = Pager(request, project), pb.ListOperationsResponse()
        with self.backend.db.begin() as tx, closing(store.listed(tx, project, pager.after)) as rows:
            items = ((row.id, store.to_message(row, root)) for row in rows)
            reply.next_page_token = fill_page(pager, reply.operations, items, call.rest)
        return reply

    def DeleteOperation(self, request: pb.DeleteOperationRequest, call: Call) -> Empty:
        name = names.parse(request.name, "name", "operations")
        with self.backend.db.begin() as tx:
            store.forget(tx, call.access.project_uid, name.ids[0])
        return Empty()

    def CancelOperation(self, request: pb.CancelOperationRequest, call: Call) -> Empty:
        self.GetOperation(pb.GetOperationRequest(name=request.name), call)
        return Empty()
