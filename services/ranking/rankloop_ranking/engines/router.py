"""Opens a collection on the engine where it lives."""

from dataclasses import dataclass

from rankloop_ranking.collections.directory import Current
from rankloop_ranking.index import Needs, Snapshot
from rankloop_ranking.models import Caller
from rankloop_ranking.replica import Replica


@dataclass(frozen=True)
class Engines:
    replica: Replica

    def open(self, current: Current, caller: Caller, needs: Needs) -> Snapshot:
        """The collection with every write up to `current`, at least."""
        return self.replica.open(current, caller, needs)
