"""What an operator does to a stack's databases, whether or not it is running."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psycopg
from psycopg.conninfo import conninfo_to_dict

from rankloop.stack import DEFAULT_PORT, children, parts, postgres
from rankloop.stack.children import Launch
from rankloop.stack.data_folder import DataFolder
from rankloop.stack.databases import Server, outside_database, provision
from rankloop.stack.errors import StackError
from rankloop.stack.files import Locked, replacing


def backup(folder: DataFolder, file: Path) -> None:
    """Copies the whole cluster, as PostgreSQL can't share a snapshot between databases."""
    _refuse_outside_database()
    if file.is_dir() or not file.parent.is_dir():
        raise StackError(f"{file} should be a file's name, in a folder that exists.")
    with _embedded(folder) as admin_url, replacing(file) as output:
        login = conninfo_to_dict(admin_url)
        # In variables, as any user can read a command line.
        variables = {
            f"PG{name.upper()}": login[name] for name in ("host", "port", "user", "password")
        }
        command: list[str | Path] = [
            postgres.program("pg_basebackup"),
            *("--pgdata=-", "--format=tar", "--compress=client-gzip:1"),
            *("--wal-method=fetch", "--checkpoint=fast"),
        ]
        with _keeping_wal(admin_url):
            children.run("The backup failed", Launch(command, {"env": variables}), stdout=output)


def restore(folder: DataFolder, file: Path) -> None:
    """The folder gets a cluster only once the whole file has been unpacked and verified."""
    _refuse_outside_database()
    if not file.is_file():
        raise StackError(f"There is no file {file}.")
    with folder.claimed():
        if folder.cluster.exists():
            raise StackError(
                f"{folder.path} holds data already. Restore into another --data-dir, "
                f"or move {folder.cluster} away first."
            )
        with folder.draft_cluster() as draft:
            unpack = Launch(["tar", "--no-same-owner", "-xzf", file.absolute(), "-C", draft])
            verify = Launch([postgres.program("pg_verifybackup"), "--quiet", draft])
            for step in (unpack, verify):
                children.run(f"{file} is damaged, or is not a backup", step)
            if not (draft / postgres.PASSWORD_FILE).exists():
                raise StackError(f"{file} was not made by `rankloop backup`.")
            os.sync()


def recover_key(folder: DataFolder) -> str:
    """The older keys stay as they are."""
    with ExitStack() as stack:
        admin_url = outside_database() or stack.enter_context(_embedded(folder))
        variables = parts.environment("ingest", database_url=Server(admin_url).url("ingest"))
        launch = Launch([*parts.command("ingest"), "new-key"], {"env": variables})
        key = children.run("No key was made", launch).decode().strip()
    folder.path.mkdir(mode=0o700, parents=True, exist_ok=True)
    gateway = folder.processes().get("gateway")
    # A stack that isn't running corrects the URL when it starts.
    folder.write_credentials(
        gateway["address"] if gateway else parts.gateway_url(DEFAULT_PORT), key
    )
    return key


def provision_from(secrets: Path) -> None:
    admin_url, *urls = (
        (secrets / f"{name}_database_url").read_text().strip()
        for name in ("admin", *parts.SERVICES)
    )
    with Server(admin_url).administered() as admin:
        provision(admin, urls)


def _refuse_outside_database() -> None:
    if outside_database():
        raise StackError(
            "RANKLOOP_DATABASE_URL is set. This command is for the embedded PostgreSQL; "
            "use the backups of that server."
        )


@contextmanager
def _keeping_wal(admin_url: str) -> Iterator[None]:
    """The copy ends with the log of what was written meanwhile, so none of it may be recycled."""
    with psycopg.connect(admin_url, autocommit=True) as admin:
        admin.execute(
            "SELECT pg_create_physical_replication_slot("
            "'backup_' || pg_backend_pid(), immediately_reserve => true, temporary => true)"
        )
        yield


@contextmanager
def _embedded(folder: DataFolder) -> Iterator[str]:
    """The administrator's URL: of the running stack's server, or of one started for the block."""
    if not folder.cluster.exists():
        raise StackError(f"{folder.path} holds no data. Name the stack's folder with --data-dir.")
    with ExitStack() as stack:
        try:
            stack.enter_context(folder.claimed())
        except Locked:
            if not (listed := folder.processes().get(postgres.NAME)):
                raise
            yield postgres.admin_url(folder, listed["address"])
            return
        server = stack.enter_context(postgres.running(folder))
        url = postgres.admin_url(folder, server.address)
        Server(url).wait(server.check)
        yield url
