"""The four parts: the command that runs each, and the variables that it is handed."""

import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from rankloop.stack.children import Child, Launch

SERVICES = ("ingest", "review", "ranking")
_PEERS = {"ingest": "review", "review": "ingest", "ranking": "ingest"}
# Of the variables that `up` was started with, these reach no child as they are.
_WITHHELD = {
    "RANKLOOP_API_KEY",
    "RANKLOOP_DATABASE_URL",
    "RANKLOOP_OPERATOR_KEY",
    "RANKLOOP_SECRETS_DIR",
    "RANKLOOP_SERVICE_TOKEN",
    "PGPASSFILE",
    "PGPASSWORD",
}


def command(part: str) -> list[str]:
    # -P keeps files in the working folder from being imported.
    return [sys.executable, "-P", "-m", f"rankloop_{part}"]


def environment(**settings: str) -> dict[str, str]:
    """This process's variables without the stack's secrets, and `settings` as `RANKLOOP_*`."""
    inherited = {name: value for name, value in os.environ.items() if name.upper() not in _WITHHELD}
    return inherited | {f"RANKLOOP_{name.upper()}": value for name, value in settings.items()}


@dataclass(frozen=True)
class Wiring:
    """How the parts of one stack find each other. Each is told only its own secrets."""

    listen: str
    sockets: Path
    replicas: int
    database_urls: Mapping[str, str]
    service_token: str
    operator_key: str

    def gateway(self) -> Child:
        clusters = {
            f"{service}_address": ",".join(f"unix:{path}" for path in self._paths(service))
            for service in SERVICES
        }
        return _child("gateway", "gateway", self.listen, clusters)

    def services(self) -> list[Child]:
        return [
            _child(path.name, service, f"unix:{path}", self._settings(service))
            for service in SERVICES
            for path in self._paths(service)
        ]

    def _settings(self, service: str) -> dict[str, str]:
        peer = _PEERS[service]
        return {
            "database_url": self.database_urls[service],
            "service_token": self.service_token,
            # gRPC's way to name several sockets.
            f"{peer}_address": f"unix:{','.join(map(str, self._paths(peer)))}",
            **({"operator_key": self.operator_key} if service == "ingest" else {}),
        }

    def _paths(self, service: str) -> Sequence[Path]:
        return [self.sockets / f"{service}-{number}" for number in range(self.replicas)]


def _child(name: str, part: str, listen: str, settings: Mapping[str, str]) -> Child:
    launch = Launch(command(part), {"env": environment(listen=listen, **settings)})
    return Child(name, listen, partial(nullcontext, launch))
