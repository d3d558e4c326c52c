"""What happens around every handler: the caller's check, parsing, and the forms of errors.

A handler is a method named for its RPC. It takes the request and the `Call`, and, if it has a third
parameter, the request's body or query as that parameter's strict model.
"""

import hmac
import logging
import re
import typing
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import grpc
from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass
from pydantic import BaseModel

from rankloop.api.v1.options_pb2 import DIALECT_GOOGLE, SCOPE_PUBLIC
from rankloop.ingest.v1.access_pb2 import Access, AuthorizeRequest
from rankloop_common import nulls, parsing, wire
from rankloop_common.calls import Call
from rankloop_common.contracts import Rpc
from rankloop_common.database import is_outage
from rankloop_common.errors import (
    InvalidArgument,
    Malformed,
    PayloadTooLarge,
    Refusal,
    Unauthenticated,
    Unavailable,
    UnsupportedMediaType,
)
from rankloop_common.telemetry import Observer
from rankloop_common.turns import Places, Turns

Authorizer = Callable[[AuthorizeRequest], Access]
Handler = Callable[..., Any]

SERVICE_TOKEN = "x-service-token"
_GOOGLE_NAME = re.compile(r"projects/([^/]+)/locations/[^/]+(/|$)")
_log = logging.getLogger(__name__)


class WrongServiceToken(Unauthenticated):
    """This call is for the other services, and needs their token."""

    code = "wrong_service_token"


def shape_of(handler: Handler) -> type[BaseModel] | None:
    """The strict model that a handler takes, if any."""
    hints = typing.get_type_hints(handler).values()
    return next((h for h in hints if isinstance(h, type) and issubclass(h, BaseModel)), None)


@dataclass(frozen=True)
class Door:
    """What a service's endpoints let calls in by."""

    authorize: Authorizer
    service_token: str
    turns: Turns
    downloads: Places
    presume: Authorizer | None = None
    """Stands in for `authorize` before handlers that confirm the caller as part of their work."""


class Endpoint:
    """One RPC under one package name. It takes bytes: gRPC's own parse errors are INTERNAL."""

    def __init__(self, rpc: Rpc, package: str, handler: Handler, door: Door) -> None:
        self._rpc, self._package, self._handler, self._door = rpc, package, handler, door
        self._request_type = GetMessageClass(rpc.method.input_type)
        self._shape = shape_of(handler)
        self._takes_body = "http_body" in rpc.method.input_type.fields_by_name
        self._observer = Observer(f"{rpc.service.name}/{rpc.method.name}")

    def unary(self, raw: bytes, context: grpc.ServicerContext) -> bytes:
        with self._call(context) as call:
            answer = self._serialize(self._start(raw, call), call)
        call.send_headers()
        return answer

    def stream(self, raw: bytes, context: grpc.ServicerContext) -> Iterator[bytes]:
        with self._call(context) as call:
            messages = self._start(raw, call)
            with self._door.downloads.take(call.access.project_uid):
                for message in messages:
                    call.send_headers()
                    yield self._serialize(message, call)

    @contextmanager
    def _call(self, context: grpc.ServicerContext) -> Iterator[Call]:
        """Ends the call with the refusal that the block raises, in the caller's own form."""
        call = Call(self._rpc, self._package, context)
        with self._observer.watch(call.headers) as outcome:
            try:
                yield call
                return
            except Refusal as raised:
                refusal = raised
            except Exception as error:
                refusal = Unavailable() if is_outage(error) else Refusal()
                _log.exception("A call failed", extra={"rpc": self._rpc.method.full_name})
            outcome.status = refusal.status.name
            context.set_trailing_metadata(wire.trailers(refusal, self._rpc.dialect, rest=call.rest))
            message, status = wire.short_message(refusal), refusal.status
            del refusal  # Its traceback leads back here, and would keep the request in memory.
        context.abort(status, message)

    def _start(self, raw: bytes, call: Call) -> Any:
        request = self._decode(raw, call)
        caller = self._guard(request, call)
        turn = (
            self._door.turns.take(caller, call.deadline) if caller else nullcontext(call.end_turn)
        )
        try:
            with turn as call.end_turn:
                if self._shape is None:
                    return self._handler(request, call)
                return self._handler(request, call, self._parse(self._shape, request, call))
        except Refusal:
            if self._door.presume:  # A caller that has lost its access is told that, and no more.
                self._door.authorize(self._question(request, call))
            raise

    def _decode(self, raw: bytes, call: Call) -> Any:
        try:
            request: Any = self._request_type.FromString(raw)
        except DecodeError:
            message = "The request is nested too deeply, or holds text that is not UTF-8"
            raise Malformed.at("body", kind="message_invalid", message=message) from None
        rule, has_body = self._rpc.rule, call.rest and self._takes_body
        if (len(request.http_body.data) if has_body else len(raw)) > rule.max_bytes:
            raise PayloadTooLarge(f"This request may hold at most {rule.max_bytes:,} bytes.")
        if has_body and rule.json_only:
            media_type = call.header("x-gw-content-type").partition(";")[0].strip().lower()
            encoding = call.header("x-gw-content-encoding").strip().lower()
            if media_type != "application/json" or encoding not in ("", "identity"):
                raise UnsupportedMediaType
        return request

    def _guard(self, request: Message, call: Call) -> str | None:
        """Checks the caller, and gives the project or account whose turn the call takes."""
        if self._rpc.internal:
            shown, token = call.header(SERVICE_TOKEN), self._door.service_token
            if not hmac.compare_digest(shown.encode(), token.encode()):
                raise WrongServiceToken
            return None
        if self._rpc.rule.scope == SCOPE_PUBLIC:
            return "anyone"
        authorize = self._door.presume or self._door.authorize
        call.access = authorize(self._question(request, call))
        return call.access.project_uid or call.access.account_uid

    def _question(self, request: Message, call: Call) -> AuthorizeRequest:
        rpc = self._rpc
        question = AuthorizeRequest(
            credential=call.credential, scope=rpc.rule.scope, needs_feedback=rpc.rule.needs_feedback
        )
        name = attrgetter(rpc.target)(request) if rpc.target else ""
        # Longer names than these cuts leave are as unknown as the cut ones.
        if rpc.dialect == DIALECT_GOOGLE:
            if not (found := _GOOGLE_NAME.match(name)):
                self._door.authorize(question)
                start = "projects/{project}/locations/{location}"
                raise InvalidArgument(f"{rpc.target} must start with {start}.")
            question.own_project = found[1][:100]
        elif rpc.target and (name or not rpc.target_is_optional):
            setattr(question, rpc.target, name[:300])
        return question

    def _parse(self, shape: type[BaseModel], request: Any, call: Call) -> BaseModel:
        has_json_body = self._takes_body and not getattr(shape, "from_query", False)
        if not call.rest:
            return parsing.from_message(shape, request, "body" if has_json_body else "query")
        if has_json_body:
            return parsing.from_json(shape, request.http_body.data)
        return parsing.from_query(shape, call.query_string)

    def _serialize(self, answer: Message, call: Call) -> bytes:
        if call.rest and self._rpc.dialect != DIALECT_GOOGLE:
            nulls.mark_absent(answer)
        return answer.SerializeToString()
