"""A service's connections to its own database, and its migrations."""

import logging
import sys
import time
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Self, cast

import psycopg
from sqlalchemy import Connection, MetaData, create_engine, event, exc, make_url, text

from rankloop_common.settings import ServiceSettings

_SESSION = {
    "statement_timeout": "120s",
    # Frees the locks of a replica that froze inside a transaction.
    "idle_in_transaction_session_timeout": "8s",
    "synchronous_commit": "on",
    "timezone": "UTC",
    "jit": "off",
}
_MIGRATION_LOCK = 0x72616E6B
_log = logging.getLogger(__name__)


def new_metadata() -> MetaData:
    """For a service's tables. Keys and indexes get names that follow from their columns."""
    return MetaData(
        naming_convention={
            "pk": "%(table_name)s_pkey",
            "fk": "%(table_name)s_%(column_0_N_name)s_fkey",
            "uq": "%(table_name)s_%(column_0_N_name)s_key",
            "ix": "%(table_name)s_%(column_0_N_name)s_idx",
        }
    )


def is_outage(error: Exception) -> bool:
    """Whether the database was down, full or overloaded, so that a retry may help."""
    lost = isinstance(error, exc.DBAPIError) and error.connection_invalidated
    return lost or isinstance(
        error, exc.OperationalError | exc.TimeoutError | psycopg.OperationalError
    )


class Database:
    """A bounded pool. No transaction may stay open across an RPC, a model call or a download."""

    def __init__(self, url: str, connections: int = 16, **session: str) -> None:
        """`session` holds further PostgreSQL settings for each connection."""
        self.engine = create_engine(
            make_url(url).set(drivername="postgresql+psycopg"),
            pool_size=connections,
            max_overflow=0,
            pool_timeout=10,
            pool_use_lifo=True,
            hide_parameters=True,
            # The hottest calls are single statements, so they get the connection as it rests.
            isolation_level="AUTOCOMMIT",
            skip_autocommit_rollback=True,
            connect_args={
                "connect_timeout": 5,
                "tcp_user_timeout": 10_000,
                "options": " ".join(
                    f"-c {name}={value}" for name, value in (_SESSION | session).items()
                ),
            },
        )
        self._has_lost_one = False
        event.listen(self.engine, "checkout", self._renew_after_a_loss)
        self._transaction = self.engine.execution_options(isolation_level="READ COMMITTED")
        self._snapshot = self.engine.execution_options(isolation_level="REPEATABLE READ")

    @classmethod
    def of_service(cls, settings: ServiceSettings, versions: Path, **session: str) -> Self:
        """The service's own database, migrated to the newest revision in the folder `versions`."""
        db = cls(settings.database_url.get_secret_value(), settings.database_connections, **session)
        db.migrate(versions)
        return db

    def begin(self) -> AbstractContextManager[Connection]:
        """A transaction, which commits unless the block raises."""
        return self._transaction.begin()

    def snapshot(self) -> AbstractContextManager[Connection]:
        """Reads that all see the same moment."""
        return self._snapshot.begin()

    def autocommit(self) -> AbstractContextManager[Connection]:
        """Each statement is its own transaction, which saves two round trips."""
        return self.engine.connect()

    def fetch(self, statement: str, values: Mapping[str, object]) -> list[tuple[Any, ...]]:
        """The rows of one statement in psycopg's own form, which is its own transaction.

        For the statements that every call waits for: it takes a third of the time of
        `autocommit`. Its errors are psycopg's, and not SQLAlchemy's.
        """
        with self.engine.raw_connection() as pooled:
            connection = cast("psycopg.Connection[tuple[Any, ...]]", pooled.driver_connection)
            try:
                return connection.execute(statement, values, binary=True).fetchall()
            finally:
                if connection.broken:
                    pooled.invalidate()
                    self._has_lost_one = True

    def _renew_after_a_loss(self, *_: object) -> None:
        """The other connections were most likely lost too, so each is replaced at its next use."""
        if self._has_lost_one:
            self._has_lost_one = False
            raise exc.InvalidatePoolError

    def ping(self) -> None:
        with self.autocommit() as connection:
            connection.execute(text("SELECT 1"))

    def migrate(self, versions: Path, patience: float = 60) -> None:
        """Waits for the database, and brings it to the newest revision in the folder `versions`.

        Replicas that start together take turns. Exits if a newer release has migrated it.
        """
        from alembic import command
        from alembic.config import Config
        from alembic.runtime.migration import MigrationContext
        from alembic.script import ScriptDirectory

        self.wait(patience)
        config = Config()
        config.set_main_option("path_separator", "newline")
        for name, path in [
            ("script_location", Path(__file__).with_name("alembic")),
            ("version_locations", versions),
        ]:
            config.set_main_option(name, str(path).replace("%", "%%"))
        known = {each.revision for each in ScriptDirectory.from_config(config).walk_revisions()}
        with self.begin() as tx:
            tx.execute(text("SET LOCAL statement_timeout = 0"))
            tx.execute(text("SET LOCAL idle_in_transaction_session_timeout = '60s'"))
            tx.execute(text(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})"))
            current = MigrationContext.configure(tx).get_current_revision()
            if current is not None and current not in known:
                sys.exit(
                    f"The database is at revision {current}, which this release does not know. "
                    "It belongs to a newer release, or to another service."
                )
            config.attributes["connection"] = tx
            command.upgrade(config, "head")

    def wait(self, patience: float) -> None:
        give_up = time.monotonic() + patience
        while True:
            try:
                return self.ping()
            except exc.OperationalError as error:
                if time.monotonic() > give_up:
                    sys.exit(f"The database can't be reached: {' '.join(str(error.orig).split())}")
                time.sleep(0.1)
