"""Runs ingest. With the argument `new-key` it prints a new key for the operator instead."""

import sys
from functools import partial
from pathlib import Path

from rankloop_common.database import Database
from rankloop_common.logs import log_as_json
from rankloop_common.serving import Chore, serve
from rankloop_common.settings import DatabaseSettings
from rankloop_ingest.access.rules import Gatekeeper
from rankloop_ingest.access.secrets import new_key
from rankloop_ingest.accounts import passwords, sessions, store
from rankloop_ingest.api import SERVICES
from rankloop_ingest.events.states import ReviewPeer
from rankloop_ingest.events.store import EventStore
from rankloop_ingest.feed import erasure
from rankloop_ingest.projects import deletion
from rankloop_ingest.settings import IngestSettings


def run() -> None:
    settings = IngestSettings.load()
    db = Database.of_service(
        settings,
        Path(__file__).with_name("migrations"),
        # Ingest looks everything up by key. So each statement is planned once, and not as a scan
        # of a table that happens to be empty at that moment.
        plan_cache_mode="force_generic_plan",
        enable_seqscan="off",
    )
    limits = settings.default_limits
    with db.begin() as tx:
        operator_uid = store.ensure_operator(tx, limits)
        if settings.operator_key:
            store.add_key(tx, operator_uid, settings.operator_key.get_secret_value(), "first key")
    gatekeeper = Gatekeeper(db, operator_uid)
    events, review = EventStore(db), ReviewPeer(settings.review_address, settings)
    services = [service(db, gatekeeper, events, review, limits) for service in SERVICES]
    chores = [Chore(2, partial(deletion.purge, db)), Chore(600, partial(forget_old_rows, db))]
    serve("ingest", settings, db, services, gatekeeper.authorize, chores)


def forget_old_rows(db: Database) -> None:
    with db.autocommit() as tx:
        sessions.forget_expired(tx)
        passwords.forget_old_tries(tx)
        erasure.prune_tombstones(tx)


def print_new_operator_key() -> None:
    db = Database(DatabaseSettings.load().database_url.get_secret_value())
    db.wait(patience=0)
    key = new_key()
    with db.begin() as tx:
        store.add_key(tx, store.operator_uid(tx), key, "recovered key")
    print(key)


if __name__ == "__main__":
    log_as_json("ingest")
    if sys.argv[1:] == ["new-key"]:
        print_new_operator_key()
    else:
        run()
