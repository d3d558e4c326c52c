"""The handlers of the routes for training pairs and tags."""

from google.protobuf.empty_pb2 import Empty

from rankloop.review.v1 import pair_pb2 as pb
from rankloop_common.calls import Call
from rankloop_common.shapes import path_number
from rankloop_review import datasets
from rankloop_review.backend import Backend
from rankloop_review.pairs import store, tags, writing
from rankloop_review.pairs.shapes import NewPair, PairEdit, PairFilters


class PairService(Backend):
    def ListPairs(self, _: pb.ListPairsRequest, call: Call, filters: PairFilters) -> pb.PairList:
        with self.db.snapshot() as tx:
            return store.page(tx, call, filters)

    def SavePair(self, _: pb.SavePairRequest, call: Call, new: NewPair) -> pb.Pair:
        with datasets.locked(self.db, call.access) as (tx, dataset):
            pair, created = writing.save(tx, dataset, call.access.limits, new)
        call.set_status(201 if created else 200)
        return pair

    def GetPair(self, request: pb.GetPairRequest, call: Call) -> pb.Pair:
        with self.db.snapshot() as tx:
            return store.get(tx, call.access.dataset_uid, path_number(request.pair_id))

    def EditPair(self, request: pb.EditPairRequest, call: Call, change: PairEdit) -> pb.Pair:
        pair_id = path_number(request.pair_id)
        with datasets.locked(self.db, call.access) as (tx, dataset):
            return writing.edit(tx, dataset, call.access.limits, pair_id, change)

    def DeletePair(self, request: pb.DeletePairRequest, call: Call) -> Empty:
        with datasets.locked(self.db, call.access) as (tx, dataset):
            writing.delete(tx, dataset, path_number(request.pair_id))
        return Empty()

    def ListTags(self, _: pb.ListTagsRequest, call: Call) -> pb.TagList:
        with self.db.autocommit() as connection:
            return tags.of_project(connection, call.access.project_uid)
