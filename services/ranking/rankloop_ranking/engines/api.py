"""The handlers that tell where a collection lives, and start a move."""

from sqlalchemy import Connection

from rankloop.ranking.v1 import engine_pb2 as pb
from rankloop_common.calls import Call
from rankloop_common.shapes import Shape
from rankloop_ranking.backend import Service
from rankloop_ranking.collections import store
from rankloop_ranking.engines import cluster_indexes, moves
from rankloop_ranking.engines.cluster_indexes import Tracked
from rankloop_ranking.engines.moves import Move
from rankloop_ranking.settings import Engine


class Destination(Shape):
    engine: Engine
    rebuild: bool = False


class EngineService(Service):
    def GetEngine(self, request: pb.GetEngineRequest, call: Call) -> pb.CollectionEngine:
        with self.backend.db.snapshot() as tx:
            return _message(tx, store.head(tx, call.access.project_uid, request.collection).uid)

    def MoveCollection(
        self, request: pb.MoveCollectionRequest, call: Call, to: Destination
    ) -> pb.CollectionEngine:
        if to.engine == "opensearch":
            self.backend.directory.find(call.access.project_uid, request.collection)
            self.backend.engines.follower.cluster.has_knn(call.deadline)  # Whether it answers.
        with self.backend.db.begin() as tx:
            uid = store.head(tx, call.access.project_uid, request.collection, lock=True).uid
            move = _under_way(tx, uid)
            if not move or move.engine != to.engine:
                if not _is_at(to, _serving(tx, uid)):
                    moves.start(tx, uid, to.engine)
                elif move:
                    moves.give_up(tx, move, "cancelled")
            return _message(tx, uid)

    def CancelMove(self, request: pb.CancelMoveRequest, call: Call) -> pb.CollectionEngine:
        with self.backend.db.begin() as tx:
            uid = store.head(tx, call.access.project_uid, request.collection, lock=True).uid
            if move := _under_way(tx, uid):
                moves.give_up(tx, move, "cancelled")
            return _message(tx, uid)


def _is_at(to: Destination, serving: Tracked | None) -> bool:
    if to.engine == "memory":
        return serving is None
    return serving is not None and not serving.lost and not to.rebuild


def _under_way(tx: Connection, uid: str) -> Move | None:
    move = moves.latest(tx, uid)
    return move if move and not move.end_time else None


def _serving(tx: Connection, uid: str) -> Tracked | None:
    id = store.cluster_index(tx, uid)
    return cluster_indexes.read(tx, id) if id else None


def _message(tx: Connection, uid: str) -> pb.CollectionEngine:
    serving, move = _serving(tx, uid), moves.latest(tx, uid)
    return pb.CollectionEngine(
        object="collection_engine",
        engine="opensearch" if serving else "memory",
        knn=bool(serving and serving.knn),
        lost=bool(serving and serving.lost),
        move=move and _move_message(move),
    )


def _move_message(move: Move) -> pb.Move:
    return pb.Move(
        engine=move.engine,
        stage=move.stage,
        objects_done=move.objects_done,
        objects_total=move.objects_total,
        searches=move.searches,
        recall=move.recall,
        problem=move.problem,
    )
