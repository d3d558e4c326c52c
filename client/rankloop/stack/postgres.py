"""The embedded PostgreSQL: its cluster in the data folder, and its server on a private socket."""

import os
import pwd
import secrets
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlencode

from rankloop.stack import children, programs
from rankloop.stack.children import Child, Launch
from rankloop.stack.data_folder import DataFolder
from rankloop.stack.errors import StackError
from rankloop.stack.files import locked, write_private

VERSION = "18"
NAME = "postgres"
PASSWORD_FILE = "rankloop.password"
"""The administrator's password. It is inside the cluster, so that it goes wherever a copy goes."""

# The path by which the server knows its cluster, which is its working folder. On Linux it leads
# there without passing the folders above, which the user that root runs it as may not enter.
_CLUSTER = "/proc/self/cwd" if sys.platform == "linux" else "."
_SETTINGS = {
    "listen_addresses": "",
    "port": "5432",
    # Ends the query of a service that was killed.
    "client_connection_check_interval": "1s",
    # An error's message can quote users' text. The services log the kind of error themselves.
    "log_min_messages": "log",
    "log_min_error_statement": "panic",
    "log_error_verbosity": "terse",
    "log_checkpoints": "off",
}
# These go in postgresql.conf, where the operator can change them.
_TUNING = {
    "shared_buffers": "256MB",
    "work_mem": "16MB",
    "maintenance_work_mem": "128MB",
    "max_wal_size": "1GB",
    "wal_compression": "lz4",
    "random_page_cost": "1.1",
    "autovacuum_naptime": "15s",
}


def program(name: str) -> Path:
    return programs.installed("postgresql", VERSION) / name


def admin_url(folder: DataFolder, sockets: str) -> str:
    password = (folder.cluster / PASSWORD_FILE).read_text()
    query = urlencode({"host": sockets, "port": _SETTINGS["port"]})
    return f"postgresql://postgres:{password}@/postgres?{query}"


@contextmanager
def running(folder: DataFolder, **more_settings: object) -> Iterator[Child]:
    """The server, started but not yet answering. Its address is the folder of its socket."""
    with children.socket_folder() as sockets:
        user = _server_user(folder.cluster)
        _hand_over(sockets, user)
        if not folder.cluster.exists():
            _create_cluster(folder, sockets, user)
        _hand_over(folder.cluster, user)
        settings = _SETTINGS | {"unix_socket_directories": sockets} | more_settings
        arguments = [f"--{name}={value}" for name, value in settings.items()]

        @contextmanager
        def prepare() -> Iterator[Launch]:
            with unused_cluster(folder) as lock:
                # Nothing runs, whichever process may have the number in these files by now.
                for stale in (folder.cluster / "postmaster.pid", *sockets.glob("*.lock")):
                    stale.unlink(missing_ok=True)
                launch = _launch("postgres", folder.cluster, user, arguments)
                yield Launch(launch.command, launch.options | {"pass_fds": [lock]})

        server = Child(NAME, str(sockets), prepare, stop_signal=signal.SIGINT)
        with children.started([server]):
            yield server


@contextmanager
def unused_cluster(folder: DataFolder) -> Iterator[int]:
    """Waits for the last process of an earlier server, as each of them inherits this lock."""
    refusal = f"A PostgreSQL from an earlier run is still using {folder.cluster}."
    with locked(folder.path / "postgres.lock", refusal, patience=20) as lock:
        yield lock


def _create_cluster(folder: DataFolder, sockets: Path, user: pwd.struct_passwd | None) -> None:
    password, password_file = secrets.token_urlsafe(), sockets / "password"
    write_private(password_file, password)
    _hand_over(password_file, user)
    arguments = [
        "--username=postgres",
        f"--pwfile={password_file}",
        "--auth=scram-sha-256",
        # Under the locale C, pg_trgm makes no trigrams of Cyrillic or CJK text.
        "--locale-provider=builtin",
        "--locale=C.UTF-8",
        "--encoding=UTF8",
        *(f"--set={name}={value}" for name, value in _TUNING.items()),
    ]
    with folder.draft_cluster() as draft:
        _hand_over(draft, user)
        children.run("initdb failed", _launch("initdb", draft, user, arguments))
        write_private(draft / PASSWORD_FILE, password)
        _hand_over(draft / PASSWORD_FILE, user)
    password_file.unlink()


def _launch(
    name: str, cluster: Path, user: pwd.struct_passwd | None, arguments: list[str]
) -> Launch:
    path = program(name)
    options: dict[str, object] = {"cwd": cluster, "env": {"PATH": os.defpath, "LC_ALL": "C"}}
    if user:
        options |= {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
        for parent in path.resolve().parents:
            if not parent.stat().st_mode & 0o001 and parent.stat().st_uid != user.pw_uid:
                raise StackError(
                    f"PostgreSQL refuses to run as root, and the user {user.pw_name} can't enter "
                    f"{parent}. Set RANKLOOP_PROGRAMS_DIR to a folder that all users can read."
                )
    return Launch([path, "-D", _CLUSTER, *arguments], options)


def _server_user(cluster: Path) -> pwd.struct_passwd | None:
    """Whom to run it as, since it refuses root: the cluster's owner, or else `nobody`."""
    if os.geteuid() != 0:
        return None
    try:
        owner = cluster.stat().st_uid if cluster.exists() else 0
        return pwd.getpwuid(owner) if owner else pwd.getpwnam("nobody")
    except KeyError as error:
        raise StackError(f"PostgreSQL refuses to run as root, and needs a user: {error}") from None


def _hand_over(path: Path, user: pwd.struct_passwd | None) -> None:
    if user and path.stat().st_uid != user.pw_uid:
        # The top comes last: its owner says that the work is done.
        for each in (*path.rglob("*"), path):
            os.lchown(each, user.pw_uid, user.pw_gid)
