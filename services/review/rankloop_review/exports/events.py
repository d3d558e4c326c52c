"""Writes every event in full, each line as the event's own route prints it."""

import pickle
import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache
from typing import Any

from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.message import Message
from msgspec import Raw
from sqlalchemy import Connection

from rankloop_review.events import messages
from rankloop_review.events.store import REVIEWS, Review
from rankloop_review.exports.spool import Spool
from rankloop_review.feed.peer import EVENTS_A_CALL, Feed
from rankloop_review.tables import events


def write_events(
    snapshot: AbstractContextManager[Connection], feed: Feed, dataset_uid: str, spool: Spool
) -> None:
    query = REVIEWS.where(events.c.dataset_uid == dataset_uid).order_by(events.c.sequence)
    # The snapshot is put aside first, because its transaction may not wait for ingest.
    with tempfile.TemporaryFile() as aside:
        with snapshot as tx:
            for rows in spool.read(tx, query, EVENTS_A_CALL):
                pickle.dump([*map(Review._make, rows)], aside)
        end = aside.tell()
        aside.seek(0)
        while aside.tell() < end:
            spool.check_wanted()
            reviews: list[Review] = pickle.load(aside)
            found = feed.events(dataset_uid, [review.position for review in reviews])
            spool.write_json(
                [
                    _line(messages.reviewed_event(found[review.uid], review))
                    for review in reviews
                    if review.uid in found
                ]
            )


def _line(event: Message) -> dict[str, Any]:
    line = _plain(event)
    line.setdefault("decision", None)
    return line


def _plain(message: Message) -> dict[str, Any]:
    """`MessageToDict` is several times slower, and prints whole doubles unlike the gateway."""
    readers = _readers(message.DESCRIPTOR)
    return {
        field.name: read(value) if (read := readers[field]) else value
        for field, value in message.ListFields()
    }


def _number(value: float) -> Raw:
    """With 15 digits if they are enough, as the gateway prints it."""
    short = b"%.15g" % value
    return Raw(short if float(short) == value else b"%.17g" % value)


_WELL_KNOWN: dict[str, Callable[[Any], object]] = {
    "Timestamp": lambda time: time.ToJsonString(),
    "ListValue": lambda numbers: [*map(int, numbers)],
    "Value": lambda rank: int(rank.number_value) or None,
}


@cache
def _readers(descriptor: Descriptor) -> dict[FieldDescriptor, Callable[[Any], object] | None]:
    def reader(field: FieldDescriptor) -> Callable[[Any], object] | None:
        if field.message_type is None:
            return _number if field.type == field.TYPE_DOUBLE else None
        if field.is_repeated:
            return lambda items: [*map(_plain, items)]
        return _WELL_KNOWN.get(field.message_type.name, _plain)

    return {field: reader(field) for field in descriptor.fields}
