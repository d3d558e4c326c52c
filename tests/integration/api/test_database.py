"""The pool, as the hottest statements use it."""

from contextlib import ExitStack

import psycopg
import pytest

from rankloop_common.database import Database, is_outage

END_THE_OTHERS = """
    SELECT pg_terminate_backend(pid, 20000) FROM pg_stat_activity
    WHERE datname = current_database() AND pid <> pg_backend_pid() AND usename = current_user
"""


def test_one_lost_connection_renews_the_whole_pool(new_database):
    url = new_database()
    db = Database(url, connections=3)
    pool = db.engine.pool
    with ExitStack() as held:
        for _ in range(3):
            held.enter_context(db.autocommit())
    with psycopg.connect(url) as other:
        assert other.execute(END_THE_OTHERS).fetchall() == [(True,)] * 3
    with pytest.raises(psycopg.Error) as lost:
        db.fetch("SELECT 1", {})
    assert is_outage(lost.value)
    assert db.fetch("SELECT %(text)b", {"text": b"\0"}) == [(b"\0",)]
    assert db.engine.pool is pool  # A second pool would have as many connections again.
    with ExitStack() as held:
        for _ in range(3):
            held.enter_context(db.autocommit()).exec_driver_sql("SELECT 1")
    db.engine.dispose()
