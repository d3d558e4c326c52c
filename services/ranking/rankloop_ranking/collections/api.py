"""The handlers for collections and indexes."""

import time
from contextlib import closing
from functools import partial

from google.longrunning.operations_pb2 import Operation
from google.protobuf.empty_pb2 import Empty
from google.rpc.code_pb2 import FAILED_PRECONDITION
from google.rpc.status_pb2 import Status
from sqlalchemy import Connection

from rankloop.ranking.v1 import collection_pb2 as pb
from rankloop.ranking.v1 import index_pb2, vector_search_service_pb2
from rankloop.ranking.v1.index_pb2 import Index
from rankloop_common.calls import Call
from rankloop_common.errors import Aborted, InvalidArgument, Unimplemented
from rankloop_ranking import names
from rankloop_ranking.backend import Service, caller_of, waiting_caller
from rankloop_ranking.collections import rules, store
from rankloop_ranking.engines import cluster_indexes
from rankloop_ranking.names import Name
from rankloop_ranking.objects import backfills
from rankloop_ranking.operations.store import Write
from rankloop_ranking.pages import Pager, fill_page, refuse_filter
from rankloop_ranking.projects import store as projects

FIRST_STEP_SECONDS = 10


class NoCloudStorage(Unimplemented):
    """Cloud Storage is not supported. Load files with `rankloop index`, and read the objects with
    `dataObjects:query`."""


class VectorSearchService(Service):
    def ListCollections(
        self, request: pb.ListCollectionsRequest, call: Call
    ) -> pb.ListCollectionsResponse:
        root, project = names.parse(request.parent, "parent").root, call.access.project_uid
        refuse_filter(request)
        pager, reply = Pager(request, project), pb.ListCollectionsResponse()
        with self.backend.db.begin() as tx, closing(store.listed(tx, project, pager.after)) as rows:
            items = (
                (id, _named(pb.Collection.FromString(message), f"{root}/collections/{id}"))
                for id, message in rows
            )
            reply.next_page_token = fill_page(pager, reply.collections, items, call.rest)
        return reply

    def GetCollection(self, request: pb.GetCollectionRequest, call: Call) -> pb.Collection:
        name = names.parse(request.name, "name", "collections")
        entry = self.backend.directory.find(call.access.project_uid, name.ids[0])
        return _named(entry.message, request.name)

    def CreateCollection(self, request: pb.CreateCollectionRequest, call: Call) -> Operation:
        name, project = names.parse(request.parent, "parent"), call.access.project_uid
        id = request.collection_id
        write = self._write(call, request.request_id, "create", name._replace(ids=(id,)))
        if first := write.repeated():
            return first
        names.check_collection_id(id)
        with self.backend.db.autocommit() as connection:
            language = projects.read(connection, project).language
        message, models = rules.new_collection(request.collection, language, self._pinner(call))

        def create(tx: Connection) -> pb.Collection:
            uid = store.create(tx, project, id, message, models)
            if self.backend.default_engine == "opensearch":
                cluster_indexes.add(tx, uid, "serving")
            return message

        return write.commit(create)

    def UpdateCollection(self, request: pb.UpdateCollectionRequest, call: Call) -> Operation:
        name = names.parse(request.collection.name, "collection.name", "collections")
        write = self._write(call, request.request_id, "update", name)
        while True:
            try:
                return write.repeated() or self._update_collection(request, write, name.ids[0])
            except Aborted:
                caller_of(call).check()

    def DeleteCollection(self, request: pb.DeleteCollectionRequest, call: Call) -> Operation:
        name = names.parse(request.name, "name", "collections")

        def delete(tx: Connection) -> Empty | Status:
            uid = store.head(tx, call.access.project_uid, name.ids[0], lock=True).uid
            if not request.force and store.holds_objects(tx, uid):
                message = "The collection holds data objects. Set `force` to delete them too."
                return Status(code=FAILED_PRECONDITION, message=message)
            store.remove(tx, uid)
            return Empty()

        return self._write(call, request.request_id, "delete", name).commit(delete)

    def ListIndexes(
        self, request: index_pb2.ListIndexesRequest, call: Call
    ) -> index_pb2.ListIndexesResponse:
        name = names.parse(request.parent, "parent", "collections")
        refuse_filter(request)
        reply = index_pb2.ListIndexesResponse()
        with self.backend.db.snapshot() as tx:
            uid = store.head(tx, call.access.project_uid, name.ids[0]).uid
            pager = Pager(request, uid)
            items = (
                (id, _named(store.read_index(tx, uid, id), f"{request.parent}/indexes/{id}"))
                for id in store.index_fields(tx, uid)
                if id > pager.after
            )
            reply.next_page_token = fill_page(pager, reply.indexes, items, call.rest)
        return reply

    def GetIndex(self, request: index_pb2.GetIndexRequest, call: Call) -> Index:
        collection, id = names.parse(request.name, "name", "collections", "indexes").ids
        with self.backend.db.autocommit() as connection:
            uid = store.head(connection, call.access.project_uid, collection).uid
            return _named(store.read_index(connection, uid, id), request.name)

    def CreateIndex(self, request: index_pb2.CreateIndexRequest, call: Call) -> Operation:
        name, id = names.parse(request.parent, "parent", "collections"), request.index_id
        write = self._write(call, request.request_id, "create", name._replace(ids=(*name.ids, id)))
        if first := write.repeated():
            return first
        entry = self.backend.directory.find(call.access.project_uid, name.ids[0])
        names.check_member_id(id, "index_id")
        index = rules.new_index(request.index, entry.definition)

        def create(tx: Connection) -> Index:
            if store.head(tx, call.access.project_uid, entry.id).uid != entry.uid:
                raise names.not_found("collections", entry.id)
            others = store.index_fields(tx, entry.uid)
            if id in others:
                raise names.taken("indexes", id)
            if len(others) >= rules.MAX_INDEXES:
                raise InvalidArgument(f"parent: has {rules.MAX_INDEXES} indexes, the most it can.")
            store.put_index(tx, entry.uid, id, index)
            return index

        return write.commit(create)

    def UpdateIndex(self, request: index_pb2.UpdateIndexRequest, call: Call) -> Operation:
        name = names.parse(request.index.name, "index.name", "collections", "indexes")
        collection, id = name.ids

        def update(tx: Connection) -> Index:
            uid = store.head(tx, call.access.project_uid, collection).uid
            stored = store.read_index(tx, uid, id)
            index = rules.updated_index(stored, request.index, request.update_mask)
            store.put_index(tx, uid, id, index)
            return index

        return self._write(call, request.request_id, "update", name).commit(update)

    def DeleteIndex(self, request: index_pb2.DeleteIndexRequest, call: Call) -> Operation:
        name = names.parse(request.name, "name", "collections", "indexes")
        collection, id = name.ids

        def delete(tx: Connection) -> Empty:
            store.remove_index(tx, store.head(tx, call.access.project_uid, collection).uid, id)
            return Empty()

        return self._write(call, request.request_id, "delete", name).commit(delete)

    def ImportDataObjects(
        self, request: vector_search_service_pb2.ImportDataObjectsRequest, call: Call
    ) -> Operation:
        raise NoCloudStorage

    def ExportDataObjects(
        self, request: vector_search_service_pb2.ExportDataObjectsRequest, call: Call
    ) -> Operation:
        raise NoCloudStorage

    def _update_collection(
        self, request: pb.UpdateCollectionRequest, write: Write, id: str
    ) -> Operation:
        """Models are pinned outside the transaction, so it aborts if the collection has changed."""
        project = write.call.access.project_uid
        entry = self.backend.directory.find(project, id)
        message, models = rules.updated_collection(
            entry, request.collection, request.update_mask, self._pinner(write.call)
        )

        def update(tx: Connection) -> pb.Collection:
            if store.head(tx, project, id, lock=True).revision != entry.revision:
                raise Aborted
            store.replace(tx, entry.uid, message, models)
            if models.keys() - entry.models.keys() and store.holds_objects(tx, entry.uid):
                backfills.start(tx, entry.uid, write.id)
            return message

        operation = write.commit(update)
        # So that a small collection's operation is done when it is answered.
        deadline = min(write.call.deadline, time.monotonic() + FIRST_STEP_SECONDS)
        if not operation.done and self.backend.backfiller.step(deadline, write.id):
            return write.read()
        return operation

    def _write(self, call: Call, request_id: str, verb: str, name: Name) -> Write:
        target = "collections/" + "/indexes/".join(name.ids)
        return Write(self.backend.db, call, request_id, name.root, verb, target)

    def _pinner(self, call: Call) -> rules.Pinner:
        return partial(self.backend.embedders.pin, call.access.project_uid, waiting_caller(call))


def _named(stored: rules.Resource, name: str) -> rules.Resource:
    message = type(stored)(name=name)
    message.MergeFrom(stored)
    return message
