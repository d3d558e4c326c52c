"""The refusals that every service can answer with.

An error is declared once, as a class: its docstring is the message, and its dataclass fields are
the envelope's extra fields. `wire` gives it its gRPC and REST forms.
"""

import dataclasses
import inspect
from dataclasses import dataclass
from typing import ClassVar, TypedDict

from grpc import StatusCode


class Refusal(Exception):
    """Something went wrong on the server."""

    status: ClassVar[StatusCode] = StatusCode.INTERNAL
    http_status: ClassVar[int] = 500
    code: ClassVar[str] = "internal_error"

    @property
    def message(self) -> str:
        """The text that the error was raised with, or else its class's docstring."""
        if self.args and not dataclasses.is_dataclass(self):
            return str(self.args[0])
        return " ".join((inspect.getdoc(type(self)) or "").split())

    @property
    def fields(self) -> dict[str, object]:
        """The extra fields, without those that are None."""
        return {name: value for name, value in vars(self).items() if value is not None}

    def __str__(self) -> str:
        return self.message


class InvalidArgument(Refusal):
    """The request breaks a rule."""

    status = StatusCode.INVALID_ARGUMENT
    http_status = 400
    code = "invalid_argument"


class Unauthenticated(Refusal):
    """Send a valid API key, as `Authorization: Bearer fnf_...`, or sign in."""

    status = StatusCode.UNAUTHENTICATED
    http_status = 401
    code = "unauthenticated"


class Forbidden(Refusal):
    """This credential may not make this call."""

    status = StatusCode.PERMISSION_DENIED
    http_status = 403
    code = "forbidden"


class NotFound(Refusal):
    """There is no such route."""

    status = StatusCode.NOT_FOUND
    http_status = 404
    code = "not_found"


class FailedPrecondition(Refusal):
    """The request can't be carried out in the present state."""

    status = StatusCode.FAILED_PRECONDITION
    http_status = 400
    code = "failed_precondition"


class Conflict(FailedPrecondition):
    """The request conflicts with what is stored."""

    http_status = 409
    code = "conflict"


class AlreadyExists(Conflict):
    """That name is taken."""

    status = StatusCode.ALREADY_EXISTS
    code = "already_exists"


class Aborted(Conflict):
    """This changed since you read it. Read it again and retry."""

    status = StatusCode.ABORTED
    code = "aborted"


class ResourceExhausted(Refusal):
    """The service is busy. Retry shortly."""

    status = StatusCode.RESOURCE_EXHAUSTED
    http_status = 429
    code = "resource_exhausted"


class Cancelled(Refusal):
    """The caller has gone."""

    status = StatusCode.CANCELLED
    http_status = 499
    code = "cancelled"


class Unimplemented(Refusal):
    """This call is not supported."""

    status = StatusCode.UNIMPLEMENTED
    http_status = 501
    code = "unimplemented"


class Unavailable(Refusal):
    """A service or its database is down. It is safe to retry."""

    status = StatusCode.UNAVAILABLE
    http_status = 503
    code = "service_unavailable"


class DeadlineExceeded(Refusal):
    """The work did not finish before the call's deadline."""

    status = StatusCode.DEADLINE_EXCEEDED
    http_status = 504
    code = "deadline_exceeded"


class Problem(TypedDict):
    """One field of the wrong shape."""

    type: str
    loc: list[str | int]
    msg: str


@dataclass
class Malformed(InvalidArgument):
    """A field has the wrong shape."""

    http_status = 422
    code = "invalid_request"
    problems: list[Problem]

    @classmethod
    def at(cls, *loc: str | int, kind: str, message: str) -> "Malformed":
        return cls([Problem(type=kind, loc=list(loc), msg=message)])

    @property
    def message(self) -> str:
        return "; ".join(f"{'.'.join(map(str, p['loc']))}: {p['msg']}" for p in self.problems)


class PayloadTooLarge(InvalidArgument):
    """The request is larger than this route takes."""

    http_status = 413
    code = "retrieval_payload_too_large"


class UnsupportedMediaType(InvalidArgument):
    """Send the body as `application/json`, with no content encoding."""

    http_status = 415
    code = "unsupported_retrieval_media_type"


class ProjectNotFound(NotFound):
    """You have no such project."""

    code = "project_not_found"


class DatasetNotFound(NotFound):
    """You have no such dataset."""

    code = "retrieval_dataset_not_found"


class EventNotFound(NotFound):
    """The dataset has no such event."""

    code = "retrieval_event_not_found"


class ModelNotFound(NotFound):
    """The project has no such model, or the model has no such revision."""

    code = "retrieval_model_not_found"


class FeedbackUnavailable(Conflict):
    """Search feedback is switched off for this project."""

    code = "retrieval_feedback_unavailable"


class InvalidEvent(InvalidArgument):
    """The event breaks a rule."""

    code = "invalid_retrieval_event"


class InvalidCursor(InvalidArgument):
    """The cursor is damaged, or was issued for another list or other filters."""

    code = "invalid_cursor"
