"""Opens a collection on the engine where it lives."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from rankloop_common.database import Database
from rankloop_common.errors import Conflict
from rankloop_common.serving import Chore
from rankloop_ranking.collections.directory import Current, Directory
from rankloop_ranking.index import Needs, Snapshot
from rankloop_ranking.models import Caller
from rankloop_ranking.replica import Replica
from rankloop_ranking.settings import RankingSettings

if TYPE_CHECKING:
    from rankloop_ranking.engines.follower import Follower


class NoCluster(Conflict):
    """This needs OpenSearch, and the operator has not set RANKLOOP_OPENSEARCH_URL for the ranking
    service."""

    code = "opensearch_not_configured"


@dataclass(frozen=True)
class Engines:
    replica: Replica
    _follower: "Follower | None"

    @classmethod
    def of(
        cls, settings: RankingSettings, db: Database, directory: Directory, replica: Replica
    ) -> Self:
        if not settings.opensearch_url:
            return cls(replica, None)
        from rankloop_ranking.engines.follower import Follower  # Its client is slow to import.

        return cls(replica, Follower(settings, db, directory))

    @property
    def follower(self) -> "Follower":
        if self._follower is None:
            raise NoCluster
        return self._follower

    def chores(self) -> list[Chore]:
        if (follower := self._follower) is None:
            return []
        return [
            Chore(0.5, follower.follow),
            Chore(1, follower.cluster.probe),
            Chore(5, follower.drop_unwanted),
        ]

    def open(self, current: Current, caller: Caller, needs: Needs) -> Snapshot:
        """The collection with every write up to `current`, at least."""
        if index := current.entry.cluster_index:
            return self.follower.open(index, current.head, needs.data, caller.deadline)
        return self.replica.open(current, caller, needs)
