"""Calls any RPC over gRPC by its name, and reads a refusal's details."""

from dataclasses import dataclass, field

import grpc
from google.protobuf.message_factory import GetMessageClass
from google.rpc.error_details_pb2 import BadRequest, ErrorInfo
from grpc_status import rpc_status

from rankloop_common import contracts

RPCS = {rpc.method.name: rpc for part in contracts.PARTS for rpc in contracts.rpcs(part)}


@dataclass
class Refused(Exception):
    status: str
    code: str = ""
    message: str = ""
    fields: dict = field(default_factory=dict)
    violations: list = field(default_factory=list)


def request_type(rpc):
    return GetMessageClass(rpc.method.input_type)


def call(channel, rpc, request, key=None, metadata=(), path=None):
    """The answer, or a list of them for a stream. `rpc` may be a name, and `request` a dict."""
    rpc = RPCS[rpc] if isinstance(rpc, str) else rpc
    request = request_type(rpc)(**request) if isinstance(request, dict) else request
    streams = rpc.method.server_streaming
    method = (channel.unary_stream if streams else channel.unary_unary)(
        path or rpc.paths[rpc.package],
        response_deserializer=GetMessageClass(rpc.method.output_type).FromString,
    )
    raw = request if isinstance(request, bytes) else request.SerializeToString()
    metadata = [*metadata, *([("authorization", f"Bearer {key}")] if key else [])]
    try:
        answer = method(raw, metadata=metadata, timeout=60)
        return list(answer) if streams else answer
    except grpc.RpcError as error:
        raise _refused(error) from None


def refusal(*args, **options):
    """As `call`, which must be refused."""
    try:
        answer = call(*args, **options)
    except Refused as refused:
        return refused
    raise AssertionError(f"{args[1]} answered {answer!r:.200}")


def _refused(error):
    info, bad = ErrorInfo(), BadRequest()
    status = rpc_status.from_call(error)
    for detail in status.details if status else ():
        detail.Unpack(info) or detail.Unpack(bad)
    violations = [violation.field for violation in bad.field_violations]
    return Refused(error.code().name, info.reason, error.details(), dict(info.metadata), violations)
