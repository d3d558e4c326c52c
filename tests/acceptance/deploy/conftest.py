"""A PostgreSQL as a cloud gives it: over TCP, with an administrator who is no superuser."""

import secrets

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from rankloop.stack import postgres
from rankloop.stack.data_folder import DataFolder
from rankloop.stack.databases import Server
from support.operating import free_ports


@pytest.fixture
def outside_postgres(tmp_path):
    """The administrator's URL."""
    folder, [port], password = DataFolder(tmp_path / "outside"), free_ports(1), secrets.token_hex()
    folder.path.mkdir()
    with postgres.running(folder, listen_addresses="127.0.0.1", port=port) as server:
        superuser = make_conninfo(postgres.admin_url(folder, server.address), port=port)
        Server(superuser).wait(server.check)
        with psycopg.connect(superuser) as connection:
            connection.execute(f"CREATE ROLE admin LOGIN CREATEDB CREATEROLE PASSWORD '{password}'")
        yield f"postgresql://admin:{password}@127.0.0.1:{port}/postgres"
