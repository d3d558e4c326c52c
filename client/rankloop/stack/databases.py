"""Gives each service a database, and a role that can open no other."""

import os
import secrets
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from urllib.parse import quote, urlencode

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.sql import SQL, Identifier, Literal

from rankloop.stack.errors import StackError

_LONGEST_PREFIX = 50  # PostgreSQL cuts a name at 63 bytes, which could give two services one.


def outside_database() -> str | None:
    """The administrator's URL of the server to use in place of the embedded one."""
    return os.environ.get("RANKLOOP_DATABASE_URL") or None


class Server:
    """A PostgreSQL server, by the URL of a role that may create databases and roles."""

    def __init__(self, admin_url: str) -> None:
        self._admin = _parse(admin_url)
        self._admin_url = admin_url
        # Stacks can share a server, by naming different databases in their URLs.
        database = self._admin.get("dbname", "postgres")
        self._prefix = "rankloop" if database == "postgres" else database
        if len(self._prefix.encode()) > _LONGEST_PREFIX:
            raise StackError(f"The database's name may have at most {_LONGEST_PREFIX} bytes.")

    def name(self, service: str) -> str:
        """Of the service's database, and of its role."""
        return f"{self._prefix}_{service}"

    def new_url(self, service: str) -> str:
        """Of the service's database, for its own role, with a password yet to be provisioned."""
        return self.url(service, user=self.name(service), password=secrets.token_urlsafe())

    def url(self, service: str, **login: str) -> str:
        """Of the service's database, by default for the administrator."""
        parts = self._admin | login
        parts.pop("dbname", None)
        user, password = (quote(parts.pop(name, ""), safe="") for name in ("user", "password"))
        database, query = quote(self.name(service), safe=""), urlencode(parts, quote_via=quote)
        return f"postgresql://{user}:{password}@/{database}?{query}"

    def wait(self, check: Callable[[], None]) -> None:
        """Returns once it answers. Recovery can take any time, so `check` says when to give up."""
        while psycopg.pq.PGconn.ping(self._admin_url.encode()) != psycopg.pq.Ping.OK:
            check()
            time.sleep(0.02)

    @contextmanager
    def administered(self) -> Iterator[psycopg.Connection]:
        """A connection whose errors become one line. It keeps other stacks off these databases."""
        try:
            with psycopg.connect(self._admin_url, autocommit=True, connect_timeout=10) as admin:
                lock = "SELECT pg_try_advisory_lock(hashtext('rankloop up'))"
                if admin.execute(lock).fetchone() != (True,):
                    raise StackError(f"The databases {self.name('*')} are in use by another stack.")
                yield admin
        except psycopg.Error as error:
            raise StackError(f"PostgreSQL: {' '.join(str(error).split())}") from None

    def refuse_if_used(self, admin: psycopg.Connection, services: Iterable[str]) -> None:
        """New passwords would lock out a deployment that is connected with these roles."""
        roles, give_up = [self.name(service) for service in services], time.monotonic() + 3
        # The sessions of a stack that was just killed take a moment to end.
        while admin.execute(
            "SELECT FROM pg_stat_activity WHERE usename = ANY(%s)", [roles]
        ).rowcount:
            if time.monotonic() > give_up:
                raise StackError(f"The databases {self.name('*')} are in use by a deployment.")
            time.sleep(0.1)


def provision(admin: psycopg.Connection, urls: Iterable[str]) -> None:
    """Makes the role and the database that each URL names, if missing, and sets the password."""
    roles = {name for (name,) in admin.execute("SELECT rolname FROM pg_roles")}
    databases = {name for (name,) in admin.execute("SELECT datname FROM pg_database")}
    has_lz4 = admin.execute(
        "SELECT FROM pg_settings WHERE name = 'default_toast_compression' AND 'lz4' = ANY(enumvals)"
    ).rowcount
    for role, password, database in _logins(urls, admin.info.user):
        # Hashed here, so that no log of the server's statements can hold the password.
        verifier = admin.pgconn.encrypt_password(password.encode(), role.encode()).decode()
        is_new = database not in databases
        steps = [
            (role not in roles, "CREATE ROLE {role} LOGIN"),
            (True, "ALTER ROLE {role} PASSWORD {verifier}"),
            # An administrator who is no superuser may give a database only to a role that it has.
            (is_new, "GRANT {role} TO CURRENT_USER"),
            (is_new, "CREATE DATABASE {database} OWNER {role} ENCODING 'UTF8' TEMPLATE template0"),
            (True, "REVOKE ALL ON DATABASE {database} FROM PUBLIC"),
            (has_lz4, "ALTER DATABASE {database} SET default_toast_compression = lz4"),
        ]
        names = {"role": Identifier(role), "database": Identifier(database)}
        for needed, step in steps:
            if needed:
                admin.execute(SQL(step).format(verifier=Literal(verifier), **names))


def _logins(urls: Iterable[str], admin: str) -> list[tuple[str, str, str]]:
    logins = [
        (each.get("user", ""), each.get("password", ""), each.get("dbname", ""))
        for each in map(_parse, urls)
    ]
    roles, _, databases = map(set, zip(*logins, strict=True))
    shared = len(roles - {admin}) < len(logins) or len(databases) < len(logins)
    if shared or not all(map(all, logins)):
        raise StackError("Each service's URL needs a role, a password and a database of its own.")
    return logins


def _parse(url: str) -> dict[str, str]:
    try:
        return {name: str(value) for name, value in conninfo_to_dict(url).items()}
    except psycopg.ProgrammingError:
        # Its message would quote the password.
        raise StackError("A database's URL is not of the form postgresql://...") from None
