"""What the handlers of one replica share."""

from dataclasses import dataclass

from rankloop_common.calls import Call
from rankloop_common.database import Database
from rankloop_common.ingest_peer import IngestPeer
from rankloop_ranking.collections.directory import Directory
from rankloop_ranking.embeddings.choice import Embedders
from rankloop_ranking.engines.router import Engines
from rankloop_ranking.models import Caller, Catalog
from rankloop_ranking.objects.backfills import Backfiller
from rankloop_ranking.projects.units import Meter
from rankloop_ranking.replica import Replica
from rankloop_ranking.reranking.scoring import Scorer
from rankloop_ranking.settings import RankingSettings


class Backend:
    def __init__(
        self, settings: RankingSettings, db: Database, ingest: IngestPeer, catalog: Catalog
    ) -> None:
        self.db = db
        self.catalog = catalog
        self.directory = Directory(db)
        self.backfiller = Backfiller(db, self.directory, catalog)
        self.embedders = Embedders(catalog, ingest)
        self.replica = Replica(db, self.directory, settings.index_memory_mb << 20)
        self.engines = Engines.of(settings, db, self.directory, self.replica)
        self.default_engine = settings.default_engine
        self.meter = Meter(db, settings.free_units, settings.price_per_1000_units)
        # Of a project's share of the threads, some are always left for calls that don't rerank.
        max_calls = settings.threads // 2
        self.scorer = Scorer(catalog, max_calls)
        self.rerank_seconds = settings.rerank_seconds


@dataclass(frozen=True)
class Service:
    """A class of handlers."""

    backend: Backend


def waiting_caller(call: Call) -> Caller:
    """For a call that from here on mostly waits for a model. The models share their own time
    fairly, so the project's other calls need not wait for this one's turn to end."""
    call.end_turn()
    return caller_of(call)


def caller_of(call: Call) -> Caller:
    return Caller(call.access.project_uid or call.access.account_uid, call.deadline, call.gone)
