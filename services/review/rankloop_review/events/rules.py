"""Turns a reviewer's selection into the pairs that it stands for."""

from hashlib import sha256

from rankloop.ingest.v1.event_pb2 import Event
from rankloop_common.errors import InvalidEvent
from rankloop_review.events.shapes import Selection
from rankloop_review.pairs.rules import Draft, draft


def choose_labels(dataset_uid: str, event: Event, selection: Selection) -> list[Draft]:
    """A draft for each distinct positive text, under its lowest rank; the written one is last."""
    texts = {result.rank: result.text for result in event.results}
    if not {*selection.kept_ranks, selection.negative_rank} <= {*texts, None}:
        raise InvalidEvent("The event has no result with that rank.")

    negative_rank = selection.negative_rank
    if selection.negative_mode == "auto":
        negative_rank = min(texts.keys() - selection.kept_ranks, default=None)
    negative = texts[negative_rank] if negative_rank else selection.negative_text

    positives: dict[str, int | None] = {}
    for rank in selection.kept_ranks:
        positives.setdefault(texts[rank], rank)
    if selection.positive_text:
        positives.setdefault(selection.positive_text, None)
    return [
        draft(dataset_uid, event.query, positive, negative)._replace(
            positive_rank=rank, negative_rank=negative_rank
        )
        for positive, rank in positives.items()
    ]


def request_hash(event_uid: str, selection: Selection) -> bytes:
    """Equal for the very same request, the order of its ranks and spelled-out defaults aside."""
    return sha256(ascii([event_uid, *selection]).encode()).digest()
