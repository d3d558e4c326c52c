"""Gives the replies that Envoy makes itself the same envelopes as the services' refusals."""

import json
from typing import Any

from rankloop.api.v1 import options_pb2
from rankloop_common import errors
from rankloop_common.wire import rest_form

MAX_HEADERS_KIB = 64

# By the names that gateway.lua puts in `x-gw-rest`.
_DIALECTS = {
    "feedback": options_pb2.DIALECT_UNSPECIFIED,
    "google": options_pb2.DIALECT_GOOGLE,
    "openai": options_pb2.DIALECT_OPENAI,
    "cohere": options_pb2.DIALECT_COHERE,
}
_UNREADABLE = errors.Malformed.at(
    "body", kind="request_invalid", message="The request is malformed"
)
_LONG_HEADERS = errors.PayloadTooLarge(
    f"The URL and headers together may hold at most {MAX_HEADERS_KIB} KiB."
)
_NOT_GRPC = {
    "name": "content-type",
    "string_match": {"prefix": "application/grpc"},
    "invert_match": True,
    "treat_missing_header_as_empty": True,
}


def lua_fallbacks() -> str:
    """The Lua tables of statuses and envelopes for a call that failed without one."""

    def table(refusal: errors.Refusal) -> str:
        forms = {name: rest_form(refusal, dialect) for name, dialect in _DIALECTS.items()}
        return ", ".join(
            f'{name} = {{ "{status}", [[{json.dumps(body)}]] }}'
            for name, (status, body) in forms.items()
        )

    tables = {"UNAVAILABLE": errors.Unavailable(), "TOO_LARGE": errors.PayloadTooLarge()}
    return "".join(f"local {name} = {{ {table(each)} }}\n" for name, each in tables.items())


def local_reply_config() -> dict[str, Any]:
    mappers = []
    for name, dialect in _DIALECTS.items():
        # The transcoder's message names the field at fault. It may also quote the caller's text,
        # which only Google's dialect allows.
        quoted = errors.InvalidArgument("%LOCAL_REPLY_BODY%")
        of_dialect = {"name": "x-gw-rest", "string_match": {"exact": name}}
        for comparison, status, refusal in [
            ("EQ", 404, errors.NotFound()),
            ("EQ", 413, errors.PayloadTooLarge()),
            ("EQ", 400, quoted if name == "google" else _UNREADABLE),
            ("EQ", 504, errors.DeadlineExceeded() if name == "google" else errors.Unavailable()),
            ("GE", 408, errors.Unavailable()),
        ]:
            mappers.append(_mapper(of_dialect, comparison, status, rest_form(refusal, dialect)))
    # Neither a stray path nor one too long to be read tells its dialect.
    for status, refusal in [(404, errors.NotFound()), (431, _LONG_HEADERS)]:
        mappers.append(_mapper(_NOT_GRPC, "EQ", status, rest_form(refusal, _DIALECTS["feedback"])))
    return {"mappers": mappers}


def _mapper(
    header: dict[str, Any], comparison: str, status: int, reply: tuple[int, dict[str, Any]]
) -> dict[str, Any]:
    """Sends `reply` for a request with this header, in place of a reply with such a status."""
    of_status = {"op": comparison, "value": {"default_value": status}}
    filters = [
        {"header_filter": {"header": header}},
        {"status_code_filter": {"comparison": of_status}},
    ]
    code, body = reply
    return {
        "filter": {"and_filter": {"filters": filters}},
        "status_code": code,
        "body_format_override": {"json_format": body},
    }
