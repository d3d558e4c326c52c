"""What the migrations make is what the code expects."""

import importlib
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import text

from rankloop.stack.parts import SERVICES
from rankloop_common.database import Database

# Alembic's comparison leaves out checks, an index's method and condition, and sequences.
DEFINITIONS = """
    SELECT conname || ' ' || pg_get_constraintdef(oid) FROM pg_constraint
    WHERE connamespace = 'public'::regnamespace AND conname NOT LIKE 'alembic%'
    UNION SELECT indexdef FROM pg_indexes
    WHERE schemaname = 'public' AND tablename <> 'alembic_version'
"""


@pytest.fixture
def connect(new_database):
    opened = []

    def connect(url=None):
        opened.append(Database(url or new_database()))
        return opened[-1]

    yield connect
    for db in opened:
        db.engine.dispose()


def tables_of(service):
    tables = importlib.import_module(f"rankloop_{service}.tables")
    return tables.metadata, Path(tables.__file__).with_name("migrations")


@pytest.mark.parametrize("service", SERVICES)
def test_the_migrated_schema_is_that_of_the_tables(service, connect):
    metadata, migrations = tables_of(service)
    migrated, declared = connect(), connect()
    migrated.migrate(migrations)
    with migrated.begin() as actual, declared.begin() as expected:
        context = MigrationContext.configure(actual, opts={"compare_server_default": True})
        assert compare_metadata(context, metadata) == []

        for extension in actual.scalars(text("SELECT extname FROM pg_extension")):
            expected.execute(text(f"CREATE EXTENSION IF NOT EXISTS {extension}"))
        metadata.create_all(expected)
        assert set(actual.scalars(text(DEFINITIONS))) == set(expected.scalars(text(DEFINITIONS)))


def test_older_code_refuses_a_newer_database(connect):
    db, (_, migrations) = connect(), tables_of("ingest")
    db.migrate(migrations)
    with db.begin() as tx:
        tx.execute(text("UPDATE alembic_version SET version_num = 'ingest_9999'"))
    with pytest.raises(SystemExit, match=r"ingest_9999.*newer release"):
        db.migrate(migrations)
