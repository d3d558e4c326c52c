"""The refusals of a report."""

from dataclasses import dataclass

from rankloop_common.errors import AlreadyExists, ResourceExhausted


class IdempotencyConflict(AlreadyExists):
    """An event with this id exists, and has other content."""

    code = "idempotency_conflict"


@dataclass
class RateLimited(ResourceExhausted):
    """The dataset has reached its limit for this UTC minute."""

    code = "retrieval_ingest_rate_limited"
    limit: int
    retry_after_seconds: int
    window_seconds: int = 60


@dataclass
class QuotaExceeded(ResourceExhausted):
    """The dataset is full. Erase events, or have the operator raise its limits."""

    code = "retrieval_dataset_quota_exceeded"
    limit: int
    retry_after_seconds: int = 60
