"""Starts a whole stack, waits until it is ready, and keeps it running."""

import http.client
import os
import secrets
import socket
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from rankloop.stack import children, postgres
from rankloop.stack.children import Child
from rankloop.stack.data_folder import DataFolder, new_operator_key
from rankloop.stack.databases import Server
from rankloop.stack.errors import StackError
from rankloop.stack.parts import SERVICES, Wiring

HOST = "127.0.0.1"


@dataclass(frozen=True)
class Ready:
    url: str
    api_key: str


def outside_database() -> str | None:
    return os.environ.get("RANKLOOP_DATABASE_URL") or None


@contextmanager
def running(folder: DataFolder, port: int, replicas: int = 1) -> Iterator[Ready]:
    """A stack that is ready, and runs until the block ends. Port 0 is any free port."""
    with ExitStack() as stack:
        stack.enter_context(folder.claimed())
        with _reserved(port) as port:
            ready = Ready(f"http://{HOST}:{port}", _operator_key(folder))
            embedded: list[Child] = []
            if not (admin_url := outside_database()):
                connections = _connections(replicas)
                embedded = [stack.enter_context(postgres.running(folder, connections))]
                admin_url = postgres.admin_url(folder, embedded[0].address)
        server = Server(admin_url)
        for child in embedded:
            server.wait(child.check)
        passwords = {service: secrets.token_urlsafe() for service in SERVICES}
        server.provision(stack.enter_context(server.administered()), passwords)
        folder.write_credentials(ready.url, ready.api_key)

        wiring = Wiring(
            listen=f"{HOST}:{port}",
            sockets=stack.enter_context(children.socket_folder()),
            replicas=replicas,
            database_urls={name: server.url(name, secret) for name, secret in passwords.items()},
            service_token=os.environ.get("RANKLOOP_SERVICE_TOKEN") or secrets.token_urlsafe(),
            operator_key=ready.api_key,
        )
        gateway, services = wiring.gateway(), wiring.services()
        # They stop in the opposite order, so a call under way has its gateway and its database.
        stack.enter_context(children.started([gateway]))
        stack.enter_context(children.started(services))
        everyone = [*embedded, gateway, *services]
        _list(folder, everyone)
        while not _is_ready(port, services):
            for child in everyone:
                child.check()
            time.sleep(0.05)
        stack.enter_context(_kept_alive(folder, everyone))
        yield ready


@contextmanager
def _reserved(port: int) -> Iterator[int]:
    """Holds the port while PostgreSQL is installed, so that a clash is found first."""
    try:
        placeholder = socket.create_server((HOST, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0).lower()
        raise StackError(f"Port {port} can't be used: {cause}. Choose one with --port.") from None
    with placeholder:
        yield placeholder.getsockname()[1]


def _operator_key(folder: DataFolder) -> str:
    saved = folder.read_credentials().get("api_key")
    return os.environ.get("RANKLOOP_OPERATOR_KEY") or saved or new_operator_key()


def _connections(replicas: int) -> int:
    """Enough for every replica's pool, with room for an operator's own."""
    pool = os.environ.get("RANKLOOP_DATABASE_CONNECTIONS", "")
    return 40 + len(SERVICES) * replicas * (int(pool) if pool.isdecimal() else 16)


def _is_ready(port: int, services: Sequence[Child]) -> bool:
    """Whether every replica listens, and the gateway reaches every service."""
    if not all(Path(child.address.removeprefix("unix:")).exists() for child in services):
        return False
    with (
        closing(http.client.HTTPConnection(HOST, port, timeout=2)) as gateway,
        suppress(OSError, http.client.HTTPException),
    ):
        gateway.request("GET", "/readyz")
        return gateway.getresponse().status == 200
    return False


def _list(folder: DataFolder, some: Sequence[Child]) -> None:
    folder.list_processes({each.name: {"pid": each.pid, "address": each.address} for each in some})


@contextmanager
def _kept_alive(folder: DataFolder, everyone: Sequence[Child]) -> Iterator[None]:
    stopping = threading.Event()
    keepers = [
        threading.Thread(
            target=child.keep_alive, args=[stopping, partial(_list, folder, [child])], daemon=True
        )
        for child in everyone
    ]
    for keeper in keepers:
        keeper.start()
    try:
        yield
    finally:
        stopping.set()
        for keeper in keepers:
            keeper.join()
