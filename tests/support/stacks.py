"""Runs `rankloop up` for a test, and reaches into it."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import grpc
import httpx
import psycopg
from grpc_health.v1 import health_pb2, health_pb2_grpc

from rankloop.stack import postgres
from rankloop.stack.data_folder import DataFolder
from rankloop.stack.databases import Server
from rankloop.stack.parts import SERVICES

RANKLOOP = [sys.executable, "-m", "rankloop"]
SERVICE_TOKEN = "the-service-token-of-the-tests"
# What would point a test at the stack of whoever runs it.
_PERSONAL = ("RANKLOOP_URL", "RANKLOOP_API_KEY", "RANKLOOP_DATA_DIR", "RANKLOOP_DATABASE_URL")


def eventually(condition, seconds=60):
    """The first true value of `condition()`."""
    give_up = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < give_up, f"{condition} did not come true in {seconds} s"
        time.sleep(0.03)
    return value


def environment(**variables):
    return {name: value for name, value in os.environ.items() if name not in _PERSONAL} | variables


def answers(url):
    """Whether a GET of `url` gives 200."""
    try:
        return httpx.get(url, trust_env=False, verify=False).is_success
    except httpx.TransportError:
        return False


def is_serving(address):
    """Whether the gRPC health check of the service at `address` passes."""
    with grpc.insecure_channel(address) as channel:
        try:
            check = health_pb2_grpc.HealthStub(channel).Check
            reply = check(health_pb2.HealthCheckRequest(), timeout=2)
        except grpc.RpcError:
            return False
    return reply.status == reply.SERVING


class Stack:
    """One `rankloop up`.

    Its processes are named `postgres`, `gateway`, `ingest-0`, `review-0`, `ranking-0`, `ingest-1`
    and so on. A method's `part` is such a name, or a service for all of its replicas.
    """

    service_token = SERVICE_TOKEN

    def __init__(self, data_dir, replicas=1, variables=None, command=RANKLOOP):
        self.data_dir = Path(data_dir)
        self.credentials_path = self.data_dir / "credentials.json"
        self.log_path = self.data_dir.with_suffix(".log")
        self.replicas = replicas
        self.variables = {"RANKLOOP_SERVICE_TOKEN": SERVICE_TOKEN, **(variables or {})}
        self.port = 0
        self.process = None
        self._command = command
        self._folder = DataFolder(self.data_dir)

    def launch(self, *arguments):
        """Starts `rankloop up`, and doesn't wait for it."""
        options = [f"--data-dir={self.data_dir}", f"--port={self.port}"]
        with self.log_path.open("ab") as log:
            self.process = subprocess.Popen(
                [*self._command, "up", *options, f"--replicas={self.replicas}", *arguments],
                env=environment(**self.variables),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def start(self, *arguments):
        """Starts it and waits until it is ready. After `stop`, it has the same data and port."""
        earlier = len(self.log())
        self.launch(*arguments)

        def is_ready():
            assert self.process.poll() is None, self.log()[earlier:][-4000:]
            return "rankloop is ready" in self.log()[earlier:]

        eventually(is_ready, seconds=300)
        credentials = json.loads(self.credentials_path.read_text())
        self.url, self.api_key = credentials["url"], credentials["api_key"]
        self.address = self.url.partition("//")[2]
        self.port = httpx.URL(self.url).port
        self.wait_until_ready()
        return self

    def stop(self, how=signal.SIGTERM):
        """Signals `rankloop up`, and returns its exit status."""
        if self.process is None:
            return None
        self.process.send_signal(how)
        self.process.send_signal(signal.SIGCONT)
        return self.process.wait(90)

    def wait_until_ready(self):
        """Until each replica is healthy, and the gateway says so of each service."""
        # With mutual TLS a replica answers only its peers.
        for service in () if "RANKLOOP_PEER_CA_FILE" in self.variables else SERVICES:
            for address in self.addresses(service):
                eventually(lambda address=address: is_serving(address))
        eventually(lambda: answers(f"{self.url}/readyz"))

    def log(self):
        """All that `up` and its parts have printed."""
        return self.log_path.read_text(errors="replace") if self.log_path.exists() else ""

    def client_environment(self, **variables):
        """The variables with which a client command works on this stack, as its operator."""
        return environment(RANKLOOP_URL=self.url, RANKLOOP_API_KEY=self.api_key, **variables)

    def admin_url(self):
        """Of the embedded PostgreSQL's superuser."""
        outside = self.variables.get("RANKLOOP_DATABASE_URL")
        return outside or postgres.admin_url(self._folder, *self.addresses("postgres"))

    def database_url(self, service):
        """Of a service's database, for the superuser."""
        return Server(self.admin_url()).url(service)

    def database(self, service):
        """A new psycopg connection to a service's database, as the superuser, in autocommit."""
        return psycopg.connect(self.database_url(service), autocommit=True)

    def addresses(self, part):
        """Each replica's own gRPC address, which bypasses the gateway."""
        return [process["address"] for process in self._processes(part)]

    def pids(self, part=""):
        return [process["pid"] for process in self._processes(part)]

    def kill(self, part, how=signal.SIGKILL):
        """Signals a part, and returns at once. `up` starts it again."""
        for pid in self.pids(part):
            os.kill(pid, how)

    def restart(self, part, how=signal.SIGKILL):
        """Ends a part, and waits until its successor serves."""
        with self._replaced(part):
            self.kill(part, how)

    @contextmanager
    def down(self, part):
        """A part is dead for the block, so connections to it are refused. After it, it serves."""
        with self._replaced(part), _stopped([self.process.pid]):
            self.kill(part)
            yield

    @contextmanager
    def frozen(self, part):
        """A part is stopped by SIGSTOP for the block, so calls to it hang."""
        with _stopped(self.pids(part)):
            yield
        self.wait_until_ready()

    @contextmanager
    def _replaced(self, part):
        old = set(self.pids(part))
        try:
            yield
        finally:
            eventually(lambda: old.isdisjoint(self.pids(part)))
            self.wait_until_ready()

    def _processes(self, part):
        found = [each for name, each in self._folder.processes().items() if name.startswith(part)]
        assert found, f"The stack has no {part}"
        return found


@contextmanager
def _stopped(pids):
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        for pid in pids:
            os.kill(pid, signal.SIGCONT)
