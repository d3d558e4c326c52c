"""Runs one service: its gRPC server, health, reflection and background chores."""

import gc
import logging
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from queue import SimpleQueue
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection, reflection_pb2_grpc

from rankloop_common import contracts, telemetry, transport
from rankloop_common.database import Database
from rankloop_common.endpoints import Authorizer, Door, Endpoint
from rankloop_common.errors import Unavailable
from rankloop_common.settings import ServiceSettings
from rankloop_common.turns import Places, Turns

DRAIN_SECONDS = 20
MAX_DOWNLOADS = 64
_NOTICE_SECONDS = 2
_PEER_THREADS = 32
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Chore:
    """Work that is done at the start and then every few seconds, also after it has failed."""

    seconds: float
    work: Callable[[], object]

    def repeat(self, stop: threading.Event) -> None:
        while not stop.is_set():
            try:
                self.work()
            except Unavailable:
                pass  # The peer's failure is logged already.
            except Exception:
                _log.exception("A background task failed")
            stop.wait(self.seconds)


def serve(
    part: str,
    settings: ServiceSettings,
    db: Database,
    services: Iterable[object],
    authorize: Authorizer,
    chores: Sequence[Chore] = (),
) -> None:
    """Serves until SIGTERM or SIGINT, then finishes the calls under way.

    After SIGTERM it first goes on for a moment as unhealthy, so that the gateway moves to the
    other replicas. The other services don't watch its health: they retry what it refuses.

    `services` has an object for each of the part's proto services, of a class with its name. Its
    method `presume`, if it has one, becomes that of its endpoints' `Door`.
    """
    server = grpc.server(
        ThreadPoolExecutor(settings.threads, "call"),
        maximum_concurrent_rpcs=2 * settings.threads,
        options=[
            # With it on, a second stack would bind the same port in silence.
            ("grpc.so_reuseport", 0),
            ("grpc.http2.min_ping_interval_without_data_ms", 1000),
            ("grpc.max_metadata_size", 256 << 10),
            # Well past the rules' limits, so that the endpoint gives the contract's error.
            ("grpc.max_receive_message_length", 2 * _largest_request(part)),
        ],
    )
    _add_endpoints(server, part, settings, services, authorize)
    condition = _add_health_and_reflection(server)
    try:
        transport.bind(settings, server, settings.listen)
    except RuntimeError:
        sys.exit(f"{part} can't listen on {settings.listen}: it is in use, or a TLS file is bad.")
    telemetry.start(part, settings.metrics_listen)

    stop, signals = threading.Event(), SimpleQueue[int]()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda received, _: signals.put(received))
    # One thread takes in every call. It must get the interpreter soon, or calls queue in front of
    # it, where projects don't take turns.
    sys.setswitchinterval(0.0005)
    gc.freeze()  # What start-up made lives for good; collections need not walk it again.
    server.start()
    for chore in (Chore(1, partial(_check_database, db, condition)), *chores):
        threading.Thread(target=chore.repeat, args=[stop], daemon=True).start()
    _log.info("Serving", extra={"address": settings.listen})
    draining = signals.get() == signal.SIGTERM
    stop.set()
    condition.enter_graceful_shutdown()
    if draining:
        time.sleep(_NOTICE_SECONDS)
    server.stop(DRAIN_SECONDS).wait()


def _largest_request(part: str) -> int:
    return max(rpc.rule.max_bytes for rpc in contracts.rpcs(part))


def _add_endpoints(
    server: grpc.Server,
    part: str,
    settings: ServiceSettings,
    services: Iterable[object],
    authorize: Authorizer,
) -> None:
    by_name = {type(service).__name__: service for service in services}
    turns = Turns(settings.calls_per_project, settings.threads * 3 // 4)
    token = settings.service_token.get_secret_value()
    # Services call each other in both directions, and a download lasts as long as its client
    # likes. With threads of their own, neither can hold up the other calls.
    for_peers = ThreadPoolExecutor(_PEER_THREADS, "peer")
    for_streams = ThreadPoolExecutor(MAX_DOWNLOADS + 8, "stream")  # The last few only refuse.
    downloads = Places(MAX_DOWNLOADS)
    for rpc in contracts.rpcs(part):
        service = by_name[rpc.service.name]
        handler = getattr(service, rpc.method.name)
        door = Door(authorize, token, turns, downloads, getattr(service, "presume", None))
        for package in rpc.paths:
            endpoint = Endpoint(rpc, package, handler, door)
            method: grpc.RpcMethodHandler[Any, Any]
            if rpc.method.server_streaming:
                method = grpc.unary_stream_rpc_method_handler(_on(for_streams, endpoint.stream))
            else:
                behaviour = _on(for_peers, endpoint.unary) if rpc.internal else endpoint.unary
                method = grpc.unary_unary_rpc_method_handler(behaviour)
            name = f"{package}.{rpc.service.name}"
            server.add_registered_method_handlers(name, {rpc.method.name: method})


def _on(pool: ThreadPoolExecutor, behaviour: Callable[..., Any]) -> Callable[..., Any]:
    """`behaviour`, marked so that gRPC runs it on `pool`."""
    marked = partial(behaviour)
    vars(marked)["experimental_thread_pool"] = pool
    return marked


def _add_health_and_reflection(server: grpc.Server) -> health.HealthServicer:
    # The non-blocking kind deadlocks the server if a watcher leaves while the status is being set.
    condition = health.HealthServicer(experimental_non_blocking=False)
    condition.set("", health_pb2.HealthCheckResponse.NOT_SERVING)
    vars(condition)["Check"] = _on(ThreadPoolExecutor(2, "health"), condition.Check)
    health_pb2_grpc.add_HealthServicer_to_server(condition, server)

    # Each service describes all three, so the gateway can send reflection to any one.
    names = sorted({rpc.service.full_name for rpc in contracts.public_rpcs()})
    mirror = reflection.ReflectionServicer(names)
    pool = ThreadPoolExecutor(8, "reflection")
    vars(mirror)["ServerReflectionInfo"] = _on(pool, mirror.ServerReflectionInfo)
    reflection_pb2_grpc.add_ServerReflectionServicer_to_server(mirror, server)  # type: ignore[no-untyped-call]
    return condition


def _check_database(db: Database, condition: health.HealthServicer) -> None:
    try:
        db.ping()
    except Exception:
        condition.set("", health_pb2.HealthCheckResponse.NOT_SERVING)
        raise
    condition.set("", health_pb2.HealthCheckResponse.SERVING)
