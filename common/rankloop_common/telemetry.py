"""What a platform team sees of each call: metrics, a trace span, and a request id in the logs.

None of them holds the caller's text, nor a project's or dataset's name.
"""

import os
import re
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

from opentelemetry import propagate, trace
from prometheus_client import Counter, Gauge, Histogram, start_http_server

from rankloop_common.transport import host_and_port

REQUEST_ID = "x-request-id"
SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)
"""The buckets of every histogram of time."""

request_id: ContextVar[str] = ContextVar("request_id", default="")

_REQUESTS = Counter("rankloop_requests", "Calls answered, by their gRPC status.", ["rpc", "status"])
_DURATION = Histogram("rankloop_request_seconds", "Time to answer.", ["rpc"], buckets=SECONDS)
_UNDER_WAY = Gauge("rankloop_requests_under_way", "Calls that run or wait for their turn.")
_PLAIN_ID = re.compile(r"[0-9a-f-]{36}")
_tracer: trace.Tracer | None = None


def start(part: str, metrics_address: str | None) -> None:
    """Serves `/metrics` if there is an address, and sends traces if OTLP has an endpoint."""
    global _tracer
    if metrics_address:
        host, port = host_and_port(metrics_address)
        try:
            start_http_server(port, host)
        except OSError as error:
            sys.exit(f"{part} can't serve metrics on {metrics_address}: {error.strerror}.")
    if any(os.environ.get(f"OTEL_EXPORTER_OTLP_{kind}ENDPOINT") for kind in ("", "TRACES_")):
        from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.resources import Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor

        provider = TracerProvider(resource=Resource.create({"service.name": f"rankloop-{part}"}))
        provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        _tracer = provider.get_tracer("rankloop")


def span(
    name: str, headers: Mapping[str, str | bytes] | None = None
) -> AbstractContextManager[trace.Span]:
    """A step of the present call or, given its `headers`, a call of its own."""
    if _tracer is None:
        return nullcontext(trace.INVALID_SPAN)
    return _tracer.start_as_current_span(
        name,
        context=None if headers is None else propagate.extract(headers),
        kind=trace.SpanKind.INTERNAL if headers is None else trace.SpanKind.SERVER,
        # An exception's message may quote the caller.
        record_exception=False,
        set_status_on_exception=False,
    )


def onward_headers() -> list[tuple[str, str]]:
    """What ties a call to another service to the present one."""
    headers = {REQUEST_ID: request_id.get()}
    if _tracer:
        propagate.inject(headers)
    return list(headers.items())


class Outcome:
    status = "OK"


class Observer:
    """Watches the calls of one RPC."""

    def __init__(self, rpc: str) -> None:
        self._rpc = rpc
        self._duration = _DURATION.labels(rpc)
        self._succeeded = _REQUESTS.labels(rpc, "OK")

    @contextmanager
    def watch(self, headers: Mapping[str, str | bytes]) -> Iterator[Outcome]:
        given, outcome, started = str(headers.get(REQUEST_ID)), Outcome(), time.perf_counter()
        request_id.set(given if _PLAIN_ID.fullmatch(given) else "")
        _UNDER_WAY.inc()
        with span(self._rpc, headers) as present:
            try:
                yield outcome
            finally:
                _UNDER_WAY.dec()
                self._duration.observe(time.perf_counter() - started)
                status = outcome.status
                (self._succeeded if status == "OK" else _REQUESTS.labels(self._rpc, status)).inc()
                present.set_attributes({"rpc.status": status, "request.id": request_id.get()})
                if status in ("INTERNAL", "UNAVAILABLE", "DEADLINE_EXCEEDED"):
                    present.set_status(trace.StatusCode.ERROR)
