"""The answers about events and their dataset, as messages."""

from collections.abc import Sequence
from typing import Any

from rankloop.ingest.v1.access_pb2 import Access
from rankloop.ingest.v1.event_pb2 import Event
from rankloop.review.v1.event_pb2 import EventList, Promoted, Promotion, ReviewedEvent
from rankloop.review.v1.settings_pb2 import Settings
from rankloop_common.shapes import MAX_EVENTS_PER_BATCH, MAX_RESULTS_PER_EVENT
from rankloop_review.datasets import Dataset
from rankloop_review.events.store import Review
from rankloop_review.tables import Record

_EVENT = "retrieval_event"


def event_list(rows: Sequence[Record], next_cursor: str | None, total: int) -> EventList:
    message = EventList(next_cursor=next_cursor, total_count=total)
    for _, event_id, model, query, state, revision, received_at, result_count in rows:
        summary = message.data.add(
            object=_EVENT,
            event_id=event_id,
            model=model,
            query=query,
            state=state,
            revision=revision,
            result_count=result_count,
        )
        # Far quicker than converting a datetime, and the times are whole seconds.
        summary.received_at.seconds = int(received_at.timestamp())
    return message


def reviewed_event(event: Event, review: Review) -> ReviewedEvent:
    message = ReviewedEvent(
        object=_EVENT,
        event_id=event.event_id,
        model=event.model,
        query=event.query,
        metadata=event.metadata,
        results=event.results,
        state=review.state,
        revision=review.revision,
    )
    message.received_at.FromDatetime(review.received_at)
    if review.state == "promoted":
        available = [each for each in review.example_ids if each in review.available_ids]
        message.promoted.CopyFrom(Promoted(available_example_ids=available, **_labels(review)))
    if review.decided_at:
        decision = getattr(message, review.state)
        decision.state = review.state
        decision.decided_at.FromDatetime(review.decided_at)
    return message


def promotion(review: Review) -> Promotion:
    return Promotion(
        object="retrieval_event_promotion",
        event_id=review.event_id,
        state=review.state,
        revision=review.revision,
        **_labels(review),
    )


def _labels(review: Review) -> dict[str, Any]:
    return {
        "example_ids": review.example_ids,
        "positive_ranks": review.positive_ranks,
        "hard_negative_rank": review.negative_rank,
        "positive_count": len(review.example_ids),
        "has_negative": review.has_negative,
    }


def settings(dataset: Dataset, access: Access) -> Settings:
    return Settings(
        object="retrieval_settings",
        revision=access.settings_revision,
        workflow=Settings.Workflow(
            waiting_events=dataset.unreviewed,
            promoted_events=dataset.promoted,
            skipped_events=dataset.skipped,
            training_examples_added=dataset.pairs_added,
            training_examples=dataset.pairs,
            retained_events=dataset.unreviewed + dataset.promoted + dataset.skipped,
        ),
        storage=Settings.Storage(
            retained_text_bytes=dataset.text_bytes,
            max_retained_events=access.limits.max_retained_events,
            max_retained_text_bytes=access.limits.max_retained_text_bytes,
        ),
        ingest_limits=Settings.IngestLimits(
            requests_per_utc_minute=access.limits.requests_per_utc_minute,
            events_per_utc_minute=access.limits.events_per_utc_minute,
            events_per_batch=MAX_EVENTS_PER_BATCH,
            results_per_event=MAX_RESULTS_PER_EVENT,
        ),
    )
