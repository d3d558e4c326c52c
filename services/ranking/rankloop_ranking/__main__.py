"""Runs the ranking service."""

from contextlib import closing
from functools import partial
from pathlib import Path

from rankloop_common.database import Database
from rankloop_common.ingest_peer import IngestPeer
from rankloop_common.logs import log_as_json
from rankloop_common.serving import Chore, serve
from rankloop_ranking import metrics
from rankloop_ranking.access import AccessCache
from rankloop_ranking.api import SERVICES
from rankloop_ranking.backend import Backend
from rankloop_ranking.engines.mover import Mover
from rankloop_ranking.models import Catalog, ModelSettings
from rankloop_ranking.purge import purge_deleted_projects, sweep
from rankloop_ranking.settings import RankingSettings


def main() -> None:
    log_as_json("ranking")
    settings = RankingSettings.load()
    db = Database.of_service(
        settings,
        Path(__file__).with_name("migrations"),
        # Statistics know nothing of a new collection, however large. Every statement here has an
        # index that gives its rows in order.
        enable_seqscan="off",
        enable_bitmapscan="off",
    )
    ingest = IngestPeer(settings.ingest_address, settings)
    access = AccessCache(ingest)
    with closing(Catalog(ModelSettings.load())) as catalog:
        catalog.warm()
        backend = Backend(settings, db, ingest, catalog)
        metrics.MODEL_QUEUE.set_function(lambda: catalog.queue_depth)
        metrics.INDEX_BYTES.set_function(lambda: backend.replica.nbytes)
        chores = [
            Chore(1, access.review),
            Chore(10, partial(purge_deleted_projects, db, ingest)),
            Chore(5, partial(sweep, db)),
            Chore(1, backend.backfiller.run),
            Chore(5, backend.replica.tidy),
            Chore(0.5, backend.replica.train),
            *Mover(db, backend.directory, backend.engines).chores(),
            *backend.engines.chores(),
        ]
        serve("ranking", settings, db, [s(backend) for s in SERVICES], access.authorize, chores)


if __name__ == "__main__":
    main()
