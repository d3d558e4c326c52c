"""Moves a collection between the search engines, and follows the move to its end."""

import time
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from rankloop.connection import segment
from rankloop.errors import MoveFailed
from rankloop.retrying import log, patiently
from rankloop.scope import Scope

if TYPE_CHECKING:
    from rankloop.terminal import Tell

Engine = Literal["memory", "opensearch"]

_POLL_SECONDS = 0.25


class Move(Struct):
    engine: Engine
    stage: str
    objects_done: int
    objects_total: int | None = None
    searches: int | None = None
    recall: float | None = None
    problem: str | None = None

    @property
    def is_under_way(self) -> bool:
        return self.stage not in ("done", "failed", "cancelled")


class Placement(Struct):
    """Where a collection lives, and its latest move. The API's reference describes each field."""

    engine: Engine
    knn: bool
    lost: bool
    move: Move | None = None


class CollectionEngine:
    def __init__(self, scope: Scope, collection_id: str) -> None:
        self._connection = scope.connection
        self._path = f"{scope.project_path}/collections/{segment(collection_id)}/engine"

    def get(self) -> Placement:
        return self._connection.call("GET", self._path, Placement)

    def start(self, to: Engine, rebuild: bool = False) -> Placement:
        body = {"engine": to, "rebuild": rebuild}
        return self._connection.call("PUT", self._path, Placement, body)

    def cancel(self) -> Placement:
        return self._connection.call("DELETE", f"{self._path}/move", Placement)

    def move(self, to: Engine, rebuild: bool = False, tell: "Tell" = lambda *_: None) -> Placement:
        """Starts a move, or joins the one under way, and waits. The server goes on without us."""
        now, problem = self.start(to, rebuild), None
        if not (now.move and now.move.is_under_way):
            return now
        while now.move and now.move.is_under_way and now.move.engine == to:
            tell(now.move.stage.title(), now.move.objects_done, now.move.objects_total)
            if now.move.problem not in (None, problem):
                log.warning("Waiting: %s", now.move.problem)
            problem = now.move.problem
            time.sleep(_POLL_SECONDS)
            now = patiently(self.get)
        if now.move and (now.move.stage, now.move.engine) == ("done", to):
            return now
        raise MoveFailed((now.move and now.move.problem) or "The move was cancelled.")
