"""The gRPC and REST forms of a refusal."""

import json
from typing import Any

from google.rpc.error_details_pb2 import BadRequest, ErrorInfo
from google.rpc.status_pb2 import Status
from grpc import StatusCode

from rankloop.api.v1.options_pb2 import DIALECT_COHERE, DIALECT_GOOGLE, DIALECT_OPENAI, Dialect
from rankloop_common.errors import Malformed, Refusal

Metadata = tuple[tuple[str, str | bytes], ...]

DETAILS = "grpc-status-details-bin"
DOMAIN = "rankloop"
# A message travels in metadata, of which gRPC clients take 8 KiB by default.
_MAX_MESSAGE_BYTES = 1200
_GOOGLE_HTTP_STATUS = {StatusCode.INVALID_ARGUMENT: 400, StatusCode.FAILED_PRECONDITION: 400}


def short_message(refusal: Refusal) -> str:
    return refusal.message.encode(errors="replace")[:_MAX_MESSAGE_BYTES].decode(errors="ignore")


def status_proto(refusal: Refusal) -> Status:
    """The refusal with its code and fields in `ErrorInfo`, and a 422's items in `BadRequest`."""
    status = Status(code=refusal.status.value[0], message=short_message(refusal))
    info = ErrorInfo(reason=refusal.code, domain=DOMAIN)
    if not isinstance(refusal, Malformed):
        info.metadata.update({name: str(value) for name, value in refusal.fields.items()})
    status.details.add().Pack(info)
    if isinstance(refusal, Malformed):
        violations = [
            BadRequest.FieldViolation(
                field=".".join(map(str, each["loc"][1:])),
                reason=each["type"],
                description=each["msg"],
            )
            for each in refusal.problems
        ]
        status.details.add().Pack(BadRequest(field_violations=violations))
    return status


def rest_form(refusal: Refusal, dialect: Dialect.ValueType) -> tuple[int, dict[str, Any]]:
    """The HTTP status and the body."""
    status, message = refusal.http_status, short_message(refusal)
    if dialect == DIALECT_GOOGLE:
        status = _GOOGLE_HTTP_STATUS.get(refusal.status, status)
        return status, {
            "error": {"code": status, "status": refusal.status.name, "message": message}
        }
    if dialect == DIALECT_OPENAI:
        kind = "invalid_request_error" if status < 500 else "server_error"
        error = {"message": message, "type": kind, "param": None, "code": refusal.code}
        return 400 if status == 422 else status, {"error": error}
    if dialect == DIALECT_COHERE:
        return 400 if status == 422 else status, {"message": message}
    if isinstance(refusal, Malformed):
        return status, {"detail": refusal.problems}
    return status, {"detail": {"code": refusal.code, "message": message, **refusal.fields}}


def trailers(refusal: Refusal, dialect: Dialect.ValueType, *, rest: bool) -> Metadata:
    """What ends the call. For a REST caller, the gateway makes a response of it."""
    wait = refusal.fields.get("retry_after_seconds")
    retry = (("retry-after", str(wait)),) if wait else ()
    if not rest:
        return (DETAILS, status_proto(refusal).SerializeToString()), *retry
    status, body = rest_form(refusal, dialect)
    envelope = json.dumps(body, separators=(",", ":")).replace("\x7f", "\\u007f")
    return ("x-gw-status", str(status)), ("x-gw-error", envelope), *retry
