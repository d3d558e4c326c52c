"""Calls from one service to another."""

import json
import logging
from typing import TypeVar

import grpc
from google.rpc.error_details_pb2 import ErrorInfo
from google.rpc.status_pb2 import Status

from rankloop_common import errors, transport, wire
from rankloop_common.endpoints import SERVICE_TOKEN
from rankloop_common.settings import ServiceSettings
from rankloop_common.telemetry import onward_headers

Request = TypeVar("Request")
Response = TypeVar("Response")

# For longer than it takes to reconnect, so that a peer that is back never looks down.
_RETRIES = {
    "maxAttempts": 5,
    "initialBackoff": "0.1s",
    "maxBackoff": "0.3s",
    "backoffMultiplier": 2,
}
_ERASE = {"service": "rankloop.ingest.v1.FeedService", "method": "EraseEvents"}
_SERVICE_CONFIG = {
    "loadBalancingConfig": [{"round_robin": {}}],
    # A replica that is stopping cancels the calls that it has not begun. One that has begun to
    # erase can't be tried again: the second try would find nothing, and say so.
    "methodConfig": [
        {"name": [name], "retryPolicy": _RETRIES | {"retryableStatusCodes": codes}}
        for name, codes in [({}, ["CANCELLED", "UNAVAILABLE"]), (_ERASE, ["CANCELLED"])]
    ],
}
_OPTIONS = [
    ("grpc.enable_http_proxy", 0),
    ("grpc.service_config", json.dumps(_SERVICE_CONFIG)),
    # A replica that has frozen is dropped after a few seconds.
    ("grpc.keepalive_time_ms", 2000),
    ("grpc.keepalive_timeout_ms", 4000),
    ("grpc.http2.ping_timeout_ms", 4000),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.max_receive_message_length", 128 << 20),
    # A restarted peer is found again within a second, not after minutes of back-off.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 250),
    ("grpc.dns_min_time_between_resolutions_ms", 1000),
]
# The peer's verdicts on the caller's request. Any other failure is the peer's own.
_RELAYED = {
    kind.code: kind
    for kind in (
        errors.Unauthenticated,
        errors.Forbidden,
        errors.ProjectNotFound,
        errors.DatasetNotFound,
        errors.ModelNotFound,
        errors.FeedbackUnavailable,
    )
}
_log = logging.getLogger(__name__)


class Peer:
    """Another service: make stubs on `channel`, and use them through `call`."""

    def __init__(self, part: str, address: str, settings: ServiceSettings) -> None:
        self.channel = transport.connect(settings, part, address, _OPTIONS)
        self._token = (SERVICE_TOKEN, settings.service_token.get_secret_value())

    def call(
        self,
        method: "grpc.UnaryUnaryMultiCallable[Request, Response]",
        request: Request,
        timeout: float = 10,
    ) -> Response:
        """Raises the peer's refusal of the caller, or else `Unavailable`."""
        try:
            return method(request, timeout=timeout, metadata=(self._token, *onward_headers()))
        except grpc.RpcError as error:
            reason = _reason(error)
            if reason in _RELAYED:
                raise _RELAYED[reason](error.details()) from None
            _log.warning("A peer failed", extra={"status": error.code().name, "reason": reason})
            raise errors.Unavailable from None


def _reason(error: grpc.RpcError) -> str:
    info = ErrorInfo()
    for entry in error.trailing_metadata() or ():
        if entry.key == wire.DETAILS and isinstance(entry.value, bytes):
            Status.FromString(entry.value).details[0].Unpack(info)
    return str(info.reason)
