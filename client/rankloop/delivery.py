"""Delivers events in batches: retries them, waits out limits, and sets refused ones apart."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import msgspec

from rankloop import errors
from rankloop.admin import Datasets
from rankloop.answers import Receipt
from rankloop.events import Events
from rankloop.retrying import retry_seconds
from rankloop.scope import Scope

T = TypeVar("T")

MAX_BATCH_EVENTS = 50
MAX_BATCH_BYTES = 1_048_576 - len('{"events":[]}') - MAX_BATCH_EVENTS


@dataclass(frozen=True)
class Parcel:
    """An event as JSON. Events with an equal `model` are all known to the project, or none is."""

    body: bytes
    model: object
    line: int = 0


def batches(
    items: Iterable[T], size: Callable[[T], int], most: int, room: int
) -> Iterator[list[T]]:
    """Lists of at most `most` items whose sizes fit in `room`. A larger item goes alone."""
    batch: list[T] = []
    used = 0
    for item in items:
        needed = size(item)
        if batch and (len(batch) == most or used + needed > room):
            yield batch
            batch, used = [], 0
        batch.append(item)
        used += needed
    if batch:
        yield batch


class Delivery:
    """`wait` is called before each retry, with its cause and the seconds to wait; it may raise."""

    def __init__(self, scope: Scope, wait: Callable[[errors.ApiError, float], None]) -> None:
        self._events, self._datasets = Events(scope), Datasets(scope)
        self._wait = wait

    def send(self, parcels: Iterable[Parcel]) -> Iterator[tuple[Parcel, Receipt | errors.ApiError]]:
        """Each event with its receipt or its own refusal. A refusal of all events is raised."""
        for batch in batches(parcels, _size, MAX_BATCH_EVENTS, MAX_BATCH_BYTES):
            yield from self._send_batch(batch)

    def _send_batch(
        self, whole: list[Parcel]
    ) -> Iterator[tuple[Parcel, Receipt | errors.ApiError]]:
        pending, failures = [whole], 0
        while pending:
            if not (batch := pending.pop()):
                continue
            try:
                receipts = self._events.send_batch([msgspec.Raw(each.body) for each in batch])
            except (errors.Unavailable, errors.TooManyRequests) as error:
                self._wait(error, retry_seconds(error, failures))
                failures += 1
                fits = self._most_that_can_pass(error, len(batch))
                pending += [batch[fits:], batch[:fits]]
            except (
                errors.InvalidRequest,
                errors.IdempotencyConflict,
                errors.ModelNotFound,
            ) as error:
                refused, parts = _blame(batch, error)
                yield from refused
                pending += reversed(parts)
            else:
                failures = 0
                yield from zip(batch, receipts, strict=True)

    def _most_that_can_pass(self, error: errors.ApiError, count: int) -> int:
        """A batch of more events than a minute allows would be refused in every minute."""
        limit: int = error.fields.get("limit", count)
        if not isinstance(error, errors.RateLimited) or limit >= count:
            return count
        try:
            return self._datasets.limits().events_per_utc_minute
        except errors.ApiError:  # This key can't see which of the two limits it was.
            return limit


def _size(parcel: Parcel) -> int:
    return len(parcel.body)


def _blame(
    batch: list[Parcel], error: errors.ApiError
) -> tuple[Sequence[tuple[Parcel, errors.ApiError]], list[list[Parcel]]]:
    """The events that are known to be at fault, and the others as batches to try again.

    Requests are rationed, so a batch is halved only when the error gives no better clue.
    """
    problems = error.fields.get("problems", [])
    refused, others = [], []
    for place, parcel in enumerate(batch):
        if own := [each for each in problems if each["loc"][1:3] == ["events", place]]:
            message = errors.describe(own, skip=3)
            refused.append((parcel, errors.Malformed(message, status=error.status)))
        else:
            others.append(parcel)
    if refused:
        return refused, [others]
    if isinstance(error, errors.ModelNotFound):
        if unlike := [each for each in batch if each.model != batch[0].model]:
            return [], [[each for each in batch if each.model == batch[0].model], unlike]
    elif half := len(batch) // 2:
        return [], [batch[:half], batch[half:]]
    return [(parcel, error) for parcel in batch], []
