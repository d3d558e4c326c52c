"""Starts a whole stack, waits until it is ready, and keeps it running."""

import os
import secrets
import signal
import socket
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import httpx

from rankloop.stack import children, postgres
from rankloop.stack.children import Child
from rankloop.stack.data_folder import DataFolder, new_operator_key
from rankloop.stack.databases import Server, outside_database, provision
from rankloop.stack.errors import StackError
from rankloop.stack.parts import HOST, SERVICES, Wiring, gateway_url


@dataclass(frozen=True)
class Ready:
    url: str
    api_key: str


def local_client(url: str) -> httpx.Client:
    """For our own gateway on loopback, whose certificate, if it has one, is for another name."""
    return httpx.Client(base_url=url, trust_env=False, verify=False)


@contextmanager
def running(folder: DataFolder, port: int, replicas: int = 1) -> Iterator[Ready]:
    """A stack that is ready, and runs until the block ends. Port 0 is any free port."""
    with ExitStack() as stack:
        stack.enter_context(folder.claimed())
        with _reserved(port) as port:
            ready = Ready(gateway_url(port), _operator_key(folder))
            embedded: list[Child] = []
            if not (admin_url := outside_database()):
                connections = _connections(replicas)
                embedded = [
                    stack.enter_context(postgres.running(folder, max_connections=connections))
                ]
                admin_url = postgres.admin_url(folder, embedded[0].address)
        server = Server(admin_url)
        for child in embedded:
            server.wait(child.check)
        database_urls = {service: server.new_url(service) for service in SERVICES}
        admin = stack.enter_context(server.administered())
        server.refuse_if_used(admin, SERVICES)
        provision(admin, database_urls.values())
        folder.write_credentials(ready.url, ready.api_key)

        wiring = Wiring(
            port=port,
            sockets=stack.enter_context(children.socket_folder()),
            replicas=replicas,
            database_urls=database_urls,
            service_token=os.environ.get("RANKLOOP_SERVICE_TOKEN") or secrets.token_urlsafe(),
            operator_key=ready.api_key,
        )
        gateway, services = wiring.gateway(), wiring.services()
        # They stop in the opposite order, so a call under way has its gateway and its database.
        stack.enter_context(children.started([gateway]))
        stack.enter_context(children.started(services))
        everyone = [*embedded, gateway, *services]
        _list(folder, everyone)
        _wait_until_ready(ready.url, everyone)
        for service in services:
            # After SIGTERM it would wait for callers to turn to another replica, and none is left.
            service.stop_signal = signal.SIGINT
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


def _wait_until_ready(url: str, everyone: Sequence[Child]) -> None:
    """Until every replica listens, and the gateway reaches every service."""
    sockets = [Path(c.address[len("unix:") :]) for c in everyone if c.address.startswith("unix:")]
    with local_client(url) as gateway:
        while True:
            for child in everyone:
                child.check()
            with suppress(httpx.TransportError):
                if all(map(Path.exists, sockets)) and gateway.get("/readyz").is_success:
                    return
            time.sleep(0.05)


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
