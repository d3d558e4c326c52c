"""Embeds the objects that a collection already held when it got an embedded field."""

import logging
import time
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import Connection, delete, func, insert, select, update

from rankloop_common.database import Database
from rankloop_common.errors import Refusal
from rankloop_ranking.collections.directory import Directory
from rankloop_ranking.models import Caller, Catalog
from rankloop_ranking.objects import store
from rankloop_ranking.objects.writes import Writer
from rankloop_ranking.tables import backfills, collections

STEP_OBJECTS = 128
STEP_SECONDS = 300
RUN_SECONDS = 5
LEASE = timedelta(seconds=30)

_log = logging.getLogger(__name__)


def start(tx: Connection, uid: str, operation_id: str) -> None:
    """The operation is not done until every object has been through a step."""
    values = {"collection_uid": uid, "operation_id": operation_id, "last_id": ""}
    tx.execute(insert(backfills).values(**values, due=func.now()))


@dataclass(frozen=True)
class Backfiller:
    """Any replica takes the next step. One that failed is taken again when its lease is over, and
    taking one twice changes nothing."""

    db: Database
    directory: Directory
    catalog: Catalog

    def run(self) -> None:
        """Works for a few seconds, on each collection in turn."""
        until = time.monotonic() + RUN_SECONDS
        while time.monotonic() < until and self.step(time.monotonic() + STEP_SECONDS):
            pass

    def step(self, deadline: float, operation_id: str | None = None) -> bool:
        """Takes this operation's next step, or any that is due. Tells whether there was one."""
        owner = collections.c.project_uid
        due = (
            select(*backfills.c["operation_id", "last_id"], *collections.c["uid", "id"], owner)
            .join_from(backfills, collections)
            .where(backfills.c.due <= func.now(), owner.is_not(None))
            .order_by(backfills.c.due)
            .limit(1)
            .with_for_update(of=backfills, skip_locked=True)
        )
        if operation_id:
            due = due.where(backfills.c.operation_id == operation_id)
        with self.db.begin() as tx:
            if not (job := tx.execute(due).first()):
                return False
            own = backfills.c.operation_id == job.operation_id
            tx.execute(update(backfills).where(own).values(due=func.now() + LEASE))
            ids = store.ids_after(tx, job.uid, job.last_id, STEP_OBJECTS)
        try:
            entry = self.directory.find(job.project_uid, job.id)
            if ids and entry.uid == job.uid:
                caller = Caller(job.project_uid, deadline)
                Writer(self.db, self.catalog, entry, caller, lambda: None).embed_missing(ids)
        except Refusal as refusal:
            _log.warning("Embedding a new field failed", extra={"status": refusal.status.name})
            return True
        with self.db.autocommit() as connection:
            if len(ids) < STEP_OBJECTS:
                connection.execute(delete(backfills).where(own))
            else:
                onward = update(backfills).values(last_id=ids[-1], due=func.now())
                connection.execute(onward.where(own))
        return True
