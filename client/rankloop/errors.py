"""The exceptions of the client: one for each error of the API, under one for each kind."""

from collections.abc import Mapping
from typing import Any


class RankloopError(Exception):
    """Anything that the client raises on purpose."""


class NotConfigured(RankloopError):
    """The server's address, the key or the dataset is missing or unusable."""


class BadInput(RankloopError):
    """A file or an argument can't be used. The message names the place and the cause."""


class IncompleteExport(RankloopError):
    """A download holds another number of records than the server announced."""


class MoveFailed(RankloopError):
    """A collection has stayed on its engine. The message says why."""


class ApiError(RankloopError):
    """The server refused a request, or could not be reached.

    `code` is the API's code, `status` the HTTP status (0 if there was no answer), `fields` the
    error's extra fields, and `retry_after` the seconds that the server asked to wait.
    """

    code = ""

    def __init__(
        self,
        message: str,
        code: str = "",
        status: int = 0,
        fields: Mapping[str, Any] | None = None,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(message)
        self.code = code or self.code or f"http_{status}"
        self.status = status
        self.fields = dict(fields or {})
        self.retry_after = retry_after

    def __init_subclass__(cls) -> None:
        _BY_CODE.setdefault(cls.code, cls)


_BY_CODE: dict[str, type[ApiError]] = {}


class InvalidRequest(ApiError):
    """The request breaks a rule."""

    code = "invalid_argument"


class Malformed(InvalidRequest):
    """Fields have the wrong shape. `fields["problems"]` has each one's `type`, `loc` and `msg`."""

    code = "invalid_request"


class InvalidEvent(InvalidRequest):
    code = "invalid_retrieval_event"


class InvalidCursor(InvalidRequest):
    code = "invalid_cursor"


class PayloadTooLarge(InvalidRequest):
    code = "retrieval_payload_too_large"


class UnsupportedMediaType(InvalidRequest):
    code = "unsupported_retrieval_media_type"


class Unauthenticated(ApiError):
    code = "unauthenticated"


class Forbidden(ApiError):
    code = "forbidden"


class NotFound(ApiError):
    code = "not_found"


class ProjectNotFound(NotFound):
    code = "project_not_found"


class DatasetNotFound(NotFound):
    code = "retrieval_dataset_not_found"


class EventNotFound(NotFound):
    code = "retrieval_event_not_found"


class ModelNotFound(NotFound):
    code = "retrieval_model_not_found"


class PairNotFound(NotFound):
    code = "training_pair_not_found"


class FailedPrecondition(ApiError):
    """A search call that the present state doesn't allow, such as reranking when it is off."""

    code = "failed_precondition"


class Conflict(ApiError):
    """The request conflicts with what is stored."""

    code = "conflict"


class AlreadyExists(Conflict):
    code = "already_exists"


class FeedbackUnavailable(Conflict):
    code = "retrieval_feedback_unavailable"


class IdempotencyConflict(Conflict):
    code = "idempotency_conflict"


class NotPromotable(Conflict):
    code = "retrieval_event_not_promotable"


class ExampleConflict(Conflict):
    code = "embedding_example_conflict"


class CapacityExceeded(Conflict):
    code = "embedding_dataset_capacity_exceeded"


class TagLimitReached(Conflict):
    code = "tag_limit_reached"


class RevisionConflict(Conflict):
    """`fields` has `expected_revision` and `actual_revision`."""

    code = "revision_conflict"


class LabelConflict(Conflict):
    """The negative is a known positive. `fields` has its `rank`, unless it was written."""

    code = "retrieval_feedback_label_conflict"


class PositiveConflict(Conflict):
    """A positive is a known negative. `fields` has its `rank`, unless it was written."""

    code = "retrieval_feedback_positive_conflict"


class TooManyRequests(ApiError):
    """The server is busy, or a limit is reached."""

    code = "resource_exhausted"


class RateLimited(TooManyRequests):
    """`fields["limit"]` requests or events have been sent in this minute."""

    code = "retrieval_ingest_rate_limited"


class QuotaExceeded(TooManyRequests):
    """The dataset is full, until events are erased or `fields["limit"]` is raised."""

    code = "retrieval_dataset_quota_exceeded"


class Unavailable(ApiError):
    """The server failed, or took too long. It is safe to retry."""

    code = "service_unavailable"


class Unreachable(Unavailable):
    """No answer came."""

    code = "unreachable"


_BY_STATUS: dict[int, type[ApiError]] = {
    400: InvalidRequest,
    401: Unauthenticated,
    403: Forbidden,
    404: NotFound,
    408: Unavailable,
    409: Conflict,
    413: PayloadTooLarge,
    429: TooManyRequests,
}


def from_answer(status: int, body: object, retry_after: float | None) -> ApiError:
    """The exception for an error's body, in any of the API's envelopes or in a proxy's own."""
    fields: dict[str, Any] = {}
    match body:
        case {"detail": {"code": str(code), "message": str(message), **extra}}:
            fields = {str(name): value for name, value in extra.items()}
        case {"detail": [{"loc": _, "msg": _}, *_] as problems}:
            code, message, fields = "invalid_request", describe(problems), {"problems": problems}
        case {"error": {"status": str(code), "message": str(message)}}:
            code = code.lower()
        case {"error": {"code": str(code), "message": str(message)}}:
            pass
        case _:
            code, message = "", f"The server answered with HTTP status {status}."
    kind = _BY_CODE.get(code) or _BY_STATUS.get(status, Unavailable if status >= 500 else ApiError)
    return kind(message, code, status, fields, retry_after)


def describe(problems: list[dict[str, Any]], skip: int = 1) -> str:
    """A 422's items on one line, without the first `skip` steps of each one's place."""
    places = (".".join(map(str, problem["loc"][skip:])) for problem in problems)
    return "; ".join(
        f"{place}: {problem['msg']}" if place else problem["msg"]
        for place, problem in zip(places, problems, strict=True)
    )
