"""The four parts: the command that runs each, and the variables that it is handed."""

import os
import sys
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from rankloop.stack.children import Child, Launch
from rankloop.stack.errors import StackError

HOST = "127.0.0.1"
SERVICES = ("ingest", "review", "ranking")
_PEERS = {"ingest": "review", "review": "ingest", "ranking": "ingest"}
# Of the variables that `up` was started with, these reach no child as they are.
_WITHHELD = (
    "RANKLOOP_API_KEY",
    "RANKLOOP_DATABASE_URL",
    "RANKLOOP_OPERATOR_KEY",
    "RANKLOOP_SECRETS_DIR",
    "RANKLOOP_SERVICE_TOKEN",
    "PGPASS",
)
# Those that start like these can hold the keys of other servers, which only ranking calls.
_RANKING_ONLY = ("RANKLOOP_EMBEDDERS", "RANKLOOP_RERANKERS", "RANKLOOP_OPENSEARCH", "HF_TOKEN")


def command(part: str) -> list[str]:
    # -P keeps files in the working folder from being imported.
    return [sys.executable, "-P", "-m", f"rankloop_{part}"]


def environment(part: str, **settings: str) -> dict[str, str]:
    """This process's variables without others' secrets, and `settings` as `RANKLOOP_*`."""
    withheld = _WITHHELD if part == "ranking" else _WITHHELD + _RANKING_ONLY
    kept = {
        name: text for name, text in os.environ.items() if not name.upper().startswith(withheld)
    }
    return kept | {f"RANKLOOP_{name.upper()}": value for name, value in settings.items()}


def gateway_url(port: int) -> str:
    return f"{'https' if os.environ.get('RANKLOOP_TLS_CERT_FILE') else 'http'}://{HOST}:{port}"


def metrics_addresses(replicas: int) -> dict[str, str]:
    """A port for each process, counting up from that of `RANKLOOP_METRICS_LISTEN`."""
    if not (first := os.environ.get("RANKLOOP_METRICS_LISTEN")):
        return {}
    host, _, port = first.rpartition(":")
    if not port.isdecimal():
        raise StackError("RANKLOOP_METRICS_LISTEN should be host:port.")
    names = ["gateway", *(name for service in SERVICES for name in _names(service, replicas))]
    return {name: f"{host}:{number}" for number, name in enumerate(names, int(port))}


def _names(service: str, replicas: int) -> list[str]:
    return [f"{service}-{number}" for number in range(replicas)]


@dataclass(frozen=True)
class Wiring:
    """How the parts of one stack find each other. Each is told only its own secrets."""

    port: int
    sockets: Path
    replicas: int
    database_urls: Mapping[str, str]
    service_token: str
    operator_key: str

    def gateway(self) -> Child:
        settings = {"listen": f"{HOST}:{self.port}"}
        for service in SERVICES:
            settings[f"{service}_address"] = ",".join(f"unix:{p}" for p in self._paths(service))
        return self._child("gateway", "gateway", gateway_url(self.port), settings)

    def services(self) -> list[Child]:
        return [
            self._replica(service, name)
            for service in SERVICES
            for name in _names(service, self.replicas)
        ]

    def _replica(self, service: str, name: str) -> Child:
        address, peer = f"unix:{self.sockets / name}", _PEERS[service]
        settings = {
            "listen": address,
            "database_url": self.database_urls[service],
            "service_token": self.service_token,
            # gRPC's way to name several sockets.
            f"{peer}_address": f"unix:{','.join(self._paths(peer))}",
        }
        if service == "ingest":
            settings["operator_key"] = self.operator_key
        return self._child(name, service, address, settings)

    def _child(self, name: str, part: str, address: str, settings: Mapping[str, str]) -> Child:
        metrics = metrics_addresses(self.replicas).get(name, "")
        launch = Launch(
            command(part), {"env": environment(part, metrics_listen=metrics, **settings)}
        )
        return Child(name, address, lambda: nullcontext(launch))

    def _paths(self, service: str) -> list[str]:
        return [str(self.sockets / name) for name in _names(service, self.replicas)]
