"""The handlers that write and read data objects."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TypeVar

from google.protobuf.empty_pb2 import Empty

from rankloop.ranking.v1 import data_object_pb2 as pb
from rankloop.ranking.v1.search_pb2 import OutputFields
from rankloop_common.calls import Call
from rankloop_common.errors import InvalidArgument
from rankloop_ranking import names
from rankloop_ranking.backend import Service, caller_of
from rankloop_ranking.collections.directory import Entry
from rankloop_ranking.names import Name
from rankloop_ranking.objects import store
from rankloop_ranking.objects.edits import Edit
from rankloop_ranking.objects.output import EVERYTHING, Output
from rankloop_ranking.objects.writes import Writer

MAX_BATCH = 1000
# What gRPC clients take by default. A write that was made must not look as if it had failed.
MAX_ECHO_BYTES = 4 << 20

Item = TypeVar("Item")


class DataObjectService(Service):
    def CreateDataObject(self, request: pb.CreateDataObjectRequest, call: Call) -> pb.DataObject:
        name = names.parse(request.parent, "parent", "collections")
        writer = self._writer(name, call)
        [row] = writer.create([_creation(request, name, writer.entry, "")])
        return _whole(name, writer.entry).of(row)

    def BatchCreateDataObjects(
        self, request: pb.BatchCreateDataObjectsRequest, call: Call
    ) -> pb.BatchCreateDataObjectsResponse:
        name = names.parse(request.parent, "parent", "collections")
        writer = self._writer(name, call)
        edits = [
            _creation(item, name, writer.entry, where) for where, item in _batch(request.requests)
        ]
        if twice := _repeated([edit.id for edit in edits]):
            raise names.taken("dataObjects", twice)
        rows = writer.create(edits)
        output, reply = _whole(name, writer.entry), pb.BatchCreateDataObjectsResponse()
        room = MAX_ECHO_BYTES
        for row in rows:
            room -= output.fill(reply.data_objects.add(), row.id, row).ByteSize() + 8
            if room < 0:
                bare = [OutputFields(metadata_fields=["*"])]
                output = Output(request.parent, writer.entry.definition, bare)
                objects = [output.of(each) for each in rows]
                return pb.BatchCreateDataObjectsResponse(data_objects=objects)
        return reply

    def GetDataObject(self, request: pb.GetDataObjectRequest, call: Call) -> pb.DataObject:
        name = names.parse(request.name, "name", "collections", "dataObjects")
        entry = self.backend.directory.find(call.access.project_uid, name.ids[0])
        with self.backend.db.autocommit() as connection:
            page = next(store.pages(connection, entry.uid, [name.ids[1]]), None)
        if not page:
            raise names.not_found("dataObjects", name.ids[1])
        return _whole(name, entry).of(page[0])

    def UpdateDataObject(self, request: pb.UpdateDataObjectRequest, call: Call) -> pb.DataObject:
        sent = request.data_object
        name = names.parse(sent.name, "data_object.name", "collections", "dataObjects")
        writer = self._writer(name, call)
        row = writer.update(
            [Edit(name.ids[1], sent, writer.entry.definition, "", request.update_mask)]
        )
        return _whole(name, writer.entry).of(row)

    def BatchUpdateDataObjects(
        self, request: pb.BatchUpdateDataObjectsRequest, call: Call
    ) -> pb.BatchUpdateDataObjectsResponse:
        name = names.parse(request.parent, "parent", "collections")
        writer, edits = self._writer(name, call), []
        for where, item in _batch(request.requests):
            id = _object_id(name, item.data_object.name, f"{where}data_object.name")
            edits.append(
                Edit(id, item.data_object, writer.entry.definition, where, item.update_mask)
            )
        _refuse_repeats([edit.id for edit in edits])
        writer.update(edits)
        return pb.BatchUpdateDataObjectsResponse()

    def DeleteDataObject(self, request: pb.DeleteDataObjectRequest, call: Call) -> Empty:
        name = names.parse(request.name, "name", "collections", "dataObjects")
        self._writer(name, call).delete({name.ids[1]: request.etag})
        return Empty()

    def BatchDeleteDataObjects(
        self, request: pb.BatchDeleteDataObjectsRequest, call: Call
    ) -> Empty:
        name = names.parse(request.parent, "parent", "collections")
        writer = self._writer(name, call)
        ids = [_object_id(name, item.name, f"{at}name") for at, item in _batch(request.requests)]
        _refuse_repeats(ids)
        writer.delete({id: item.etag for id, item in zip(ids, request.requests, strict=True)})
        return Empty()

    def _writer(self, name: Name, call: Call) -> Writer:
        entry = self.backend.directory.find(call.access.project_uid, name.ids[0])
        return Writer(self.backend.db, self.backend.catalog, entry, caller_of(call), call.end_turn)


def _batch(items: Sequence[Item]) -> Iterator[tuple[str, Item]]:
    """Each item with its place in the request."""
    if not 1 <= len(items) <= MAX_BATCH:
        raise InvalidArgument(f"requests: a batch holds 1 to {MAX_BATCH:,} objects.")
    return ((f"requests[{place}].", item) for place, item in enumerate(items))


def _creation(item: pb.CreateDataObjectRequest, collection: Name, entry: Entry, where: str) -> Edit:
    if item.parent:
        names.parse_below(collection, item.parent, f"{where}parent")
    names.check_member_id(item.data_object_id, f"{where}data_object_id")
    return Edit(item.data_object_id, item.data_object, entry.definition, where)


def _object_id(collection: Name, name: str, where: str) -> str:
    return names.parse_below(collection, name, where, "dataObjects").ids[1]


def _repeated(ids: list[str]) -> str | None:
    return next((id for id, times in Counter(ids).items() if times > 1), None)


def _refuse_repeats(ids: list[str]) -> None:
    if twice := _repeated(ids):
        raise InvalidArgument(f"requests: the batch names the data object {twice!r} twice.")


def _whole(name: Name, entry: Entry) -> Output:
    return Output(f"{name.root}/collections/{entry.id}", entry.definition, [EVERYTHING])
