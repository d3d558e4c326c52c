"""What `rankloop up` shows while it runs, and how it is stopped."""

import logging
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from logging.handlers import RotatingFileHandler

import httpx

from rankloop.stack import children, supervisor
from rankloop.stack.data_folder import DataFolder
from rankloop.stack.parts import metrics_addresses

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def run(folder: DataFolder, port: int, replicas: int, demo: bool) -> None:
    """Runs the stack until SIGINT or SIGTERM."""
    on_terminal = sys.stderr.isatty()
    _log_to("rankloop.stack", logging.StreamHandler())
    # On a terminal, the parts' lines would bury the few that are meant for a person.
    to_file = RotatingFileHandler(folder.log, maxBytes=10 << 20, backupCount=2, delay=True)
    _log_to(children.output.name, to_file if on_terminal else logging.StreamHandler())
    for number in _STOP_SIGNALS:
        signal.signal(number, _interrupt)

    with suppress(KeyboardInterrupt), supervisor.running(folder, port, replicas) as ready:
        if demo:
            from rankloop.demo import run as run_demo

            run_demo(ready.url, ready.api_key)
        print("\n".join(_welcome(folder, ready, replicas, on_terminal)), flush=True)
        while True:
            time.sleep(1)  # Unlike signal.pause, it also ends if another thread got the signal.


def _welcome(
    folder: DataFolder, ready: supervisor.Ready, replicas: int, on_terminal: bool
) -> Iterator[str]:
    yield f"rankloop is ready at {ready.url}"
    yield f"  Sign in:  {_sign_in_link(ready)}"
    yield f"  API key:  {folder.credentials}"
    for name, address in metrics_addresses(replicas).items():
        path = "/stats/prometheus" if name == "gateway" else "/metrics"
        yield f"  Metrics:  http://{address}{path} ({name})"
    if on_terminal:
        yield f"  Log:      {folder.log}"
        yield "Press Ctrl-C to stop."


def _log_to(name: str, handler: logging.Handler) -> None:
    logger = logging.getLogger(name)
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False


def _interrupt(*_: object) -> None:
    # A second signal, as from a wrapper that passes on the first, must not cut the stop short.
    for number in _STOP_SIGNALS:
        signal.signal(number, lambda *_: None)
    raise KeyboardInterrupt


def _sign_in_link(ready: supervisor.Ready) -> str:
    """Or why there is none, which is no reason to stop a working stack."""
    try:
        with supervisor.local_client(ready.url) as gateway:
            key = {"Authorization": f"Bearer {ready.api_key}"}
            reply = gateway.post("/api/v1/sign-in-links", headers=key)
    except httpx.TransportError:
        return "no link, as the gateway did not answer"
    if reply.status_code == httpx.codes.UNAUTHORIZED:
        return "no link, as the saved key is revoked. `rankloop recover-key` makes a new one"
    if reply.is_error:
        return f"no link, as the request for one got status {reply.status_code}"
    return f"{ready.url}{reply.json()['path']}"
