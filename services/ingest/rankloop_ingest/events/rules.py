"""The rules for an event that need no database, and its stored form."""

import hashlib
import re
from datetime import datetime
from typing import Any, NamedTuple

from rankloop.ingest.v1 import event_pb2
from rankloop_common.base_models import BASE_MODELS
from rankloop_common.errors import InvalidEvent, ModelNotFound, PayloadTooLarge
from rankloop_ingest.events.shapes import Event
from rankloop_ingest.projects.shapes import MODEL_SLUG

MAX_TEXT_BYTES = 131_072
_MODEL_SLUG = re.compile(MODEL_SLUG)


class Sent(NamedTuple):
    """An event that is ready to be stored."""

    event_id: str
    model: str
    is_base_model: bool
    stated_revision: int | None
    occurred_at: datetime | None
    result_count: int
    text_bytes: int
    digest: str
    """Equal for two events exactly when one repeats the other, `model_revision` aside."""
    query: bytes
    body: bytes
    """The `Event` message, without `model_revision`."""


def prepare(event: Event) -> Sent:
    query = event.query.encode()
    model = BASE_MODELS.get(event.model, event.model)
    text_bytes = len(query) + sum(len(result["text"].encode()) for result in event.results)
    if text_bytes > MAX_TEXT_BYTES:
        raise PayloadTooLarge(f"An event may hold at most {MAX_TEXT_BYTES:,} bytes of text.")
    if any(result["rank"] != rank for rank, result in enumerate(event.results, 1)):
        raise InvalidEvent("The ranks should be 1 to n, in that order.")
    is_base_model = model in BASE_MODELS
    if not (is_base_model or _MODEL_SLUG.fullmatch(model)):
        raise ModelNotFound
    about = event.metadata
    revision = about.model_revision if about else None
    if revision and revision >= 2**31:
        raise ModelNotFound
    body = _message(event, model).SerializeToString(deterministic=True)
    return Sent(
        event.event_id,
        model,
        is_base_model,
        revision,
        about.occurred_at if about else None,
        len(event.results),
        text_bytes,
        hashlib.sha256(body).hexdigest(),
        query,
        body,
    )


def _message(event: Event, model: str) -> event_pb2.Event:
    """An empty `metadata` is left out, so that it makes no difference."""
    for result in event.results:
        if not (about := result.get("metadata")):
            result.pop("metadata", None)
        elif about.get("score") == 0:
            about["score"] = 0.0  # Not -0.0, which is the same number in other bytes.
    results: Any = event.results
    message = event_pb2.Event(
        event_id=event.event_id, model=model, query=event.query, results=results
    )
    if event.metadata and event.metadata.occurred_at:
        message.metadata.occurred_at.FromDatetime(event.metadata.occurred_at)
    if event.metadata and event.metadata.search_target:
        message.metadata.search_target = event.metadata.search_target
    return message
