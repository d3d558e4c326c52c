"""Gives each service a database, and a role that can open no other."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from urllib.parse import quote, urlencode

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.sql import SQL, Identifier, Literal

from rankloop.stack.errors import StackError

_LONGEST_PREFIX = 50  # PostgreSQL cuts a name at 63 bytes, which could give two services one.


class Server:
    """A PostgreSQL server, by the URL of a role that may create databases and roles."""

    def __init__(self, admin_url: str) -> None:
        try:
            self._admin = {name: str(value) for name, value in conninfo_to_dict(admin_url).items()}
        except psycopg.ProgrammingError:
            # Its message would quote the password.
            raise StackError("RANKLOOP_DATABASE_URL is not a postgresql:// URL.") from None
        self._admin_url = admin_url
        # Stacks can share a server, by naming different databases in their URLs.
        database = self._admin.get("dbname", "postgres")
        self._prefix = "rankloop" if database == "postgres" else database
        if len(self._prefix.encode()) > _LONGEST_PREFIX:
            raise StackError(f"The database's name may have at most {_LONGEST_PREFIX} bytes.")

    def name(self, service: str) -> str:
        """Of the service's database, and of its role."""
        return f"{self._prefix}_{service}"

    def url(self, service: str, password: str | None = None) -> str:
        """Of the service's database: for its own role, or without a password for the admin."""
        parts = dict(self._admin)
        if password:
            parts |= {"user": self.name(service), "password": password}
        parts.pop("dbname", None)
        user, secret = (quote(parts.pop(name, ""), safe="") for name in ("user", "password"))
        database, query = quote(self.name(service), safe=""), urlencode(parts, quote_via=quote)
        return f"postgresql://{user}:{secret}@/{database}?{query}"

    def wait(self, check: Callable[[], None]) -> None:
        """Returns once it answers. Recovery can take any time, so `check` says when to give up."""
        while psycopg.pq.PGconn.ping(self._admin_url.encode()) != psycopg.pq.Ping.OK:
            check()
            time.sleep(0.02)

    @contextmanager
    def administered(self) -> Iterator[psycopg.Connection]:
        """A connection whose errors become one line. Only one is open for a set of databases."""
        try:
            with psycopg.connect(self._admin_url, autocommit=True, connect_timeout=10) as admin:
                lock = "SELECT pg_try_advisory_lock(hashtext('rankloop up'))"
                if admin.execute(lock).fetchone() != (True,):
                    raise StackError(f"The databases {self.name('*')} are in use by another stack.")
                yield admin
        except psycopg.Error as error:
            raise StackError(f"PostgreSQL: {' '.join(str(error).split())}") from None

    def provision(self, admin: psycopg.Connection, passwords: Mapping[str, str]) -> None:
        """Makes what is missing for each service in `passwords`, and sets its password."""
        roles = {name for (name,) in admin.execute("SELECT rolname FROM pg_roles")}
        databases = {name for (name,) in admin.execute("SELECT datname FROM pg_database")}
        has_lz4 = admin.execute(
            "SELECT FROM pg_settings WHERE name = 'default_toast_compression' "
            "AND 'lz4' = ANY(enumvals)"
        ).rowcount
        for service, password in passwords.items():
            name = self.name(service)
            # Hashed here, so that no log of the server's statements can hold the password.
            verifier = admin.pgconn.encrypt_password(password.encode(), name.encode()).decode()
            steps = [
                (name not in roles, "CREATE ROLE {name} LOGIN"),
                (True, "ALTER ROLE {name} PASSWORD {verifier}"),
                # An administrator who is no superuser may only give a database to its own roles.
                (name not in databases, "GRANT {name} TO CURRENT_USER"),
                (
                    name not in databases,
                    "CREATE DATABASE {name} OWNER {name} ENCODING 'UTF8' TEMPLATE template0",
                ),
                (True, "REVOKE ALL ON DATABASE {name} FROM PUBLIC"),
                (has_lz4, "ALTER DATABASE {name} SET default_toast_compression = lz4"),
            ]
            for needed, step in steps:
                if needed:
                    admin.execute(
                        SQL(step).format(name=Identifier(name), verifier=Literal(verifier))
                    )
