"""Loads `search.py`'s objects into pgvector with an HNSW index, on the stack's own PostgreSQL."""

import json
import struct
import time

import psycopg
import search_data
from harness import Stack
from psycopg.sql import SQL, Literal
from search_data import DIMENSIONS

from rankloop.stack import programs

_INDEXES = """
    CREATE INDEX ON objects USING hnsw (v vector_ip_ops);
    CREATE INDEX ON objects USING gin (
        to_tsvector('english', (data ->> 'title') || ' ' || (data ->> 'text')));
    CREATE INDEX ON objects (((data ->> 'bucket')::integer));
"""


def load(stack: Stack, count: int) -> float:
    """Seconds to copy the objects in and to build the indexes, with memory and cores to spare."""
    prefix, header = programs.installed("pgvector", "0").parent, struct.pack(">hh", DIMENSIONS, 0)
    rows = [
        (key, json.dumps(data), header + vector.astype(">f4").tobytes())
        for batch in search_data.batches(count)
        for key, data, vector in zip(*batch, strict=True)
    ]
    settings = {
        "extension_control_path": f"{prefix}/share:$system",
        "dynamic_library_path": f"{prefix}/lib:$libdir",
        "maintenance_work_mem": "2GB",
    }
    # For the whole server: parallel workers load the library before a session's settings.
    with psycopg.connect(stack.database_url("review"), autocommit=True) as db:
        for name, value in settings.items():
            db.execute(SQL(f"ALTER SYSTEM SET {name} = {{}}").format(Literal(value)))
        db.execute("SELECT pg_reload_conf()")
    time.sleep(0.5)
    with psycopg.connect(stack.database_url("review")) as db, db.transaction(force_rollback=True):
        db.execute("CREATE EXTENSION vector")
        db.execute(f"CREATE TABLE objects (id text PRIMARY KEY, data json, v vector({DIMENSIONS}))")
        started = time.perf_counter()
        with db.cursor().copy("COPY objects FROM STDIN (FORMAT binary)") as copy:
            copy.set_types(["text", "text", "bytea"])
            for row in rows:
                copy.write_row(row)
        db.execute(_INDEXES)
        return time.perf_counter() - started
