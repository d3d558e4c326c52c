"""Writes every event in full, each line as the event's own route prints it."""

import pickle
import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache
from typing import Any

from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp
from msgspec import Raw
from sqlalchemy import Connection

from rankloop_common import nulls
from rankloop_review.events import messages
from rankloop_review.events.store import REVIEWS, Review
from rankloop_review.exports.spool import Spool
from rankloop_review.feed.peer import EVENTS_A_CALL, Feed
from rankloop_review.tables import events

Reader = Callable[[Any], object] | None

_DOUBLE = FieldDescriptor.TYPE_DOUBLE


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
                    _plain(messages.reviewed_event(found[review.uid], review))
                    for review in reviews
                    if review.uid in found
                ]
            )


def _plain(message: Message) -> dict[str, Any]:
    """`MessageToDict` is several times slower, and prints whole doubles unlike the gateway."""
    unset, readers = _plan(message.DESCRIPTOR)
    line = dict(unset)
    for field, value in message.ListFields():
        name, read = readers[field]
        line[name] = read(value) if read else value
    return line


def _number(value: float) -> Raw:
    """With 15 digits if they are enough, as the gateway prints it."""
    short = b"%.15g" % value
    return Raw(short if float(short) == value else b"%.17g" % value)


@cache
def _plan(message: Descriptor) -> tuple[dict[str, Any], dict[FieldDescriptor, tuple[str, Reader]]]:
    """What is printed for the fields that aren't set, and each field's name and reader."""

    def reader(field: FieldDescriptor) -> Reader:
        if field.message_type is None:
            return list if field.is_repeated else _number if field.type == _DOUBLE else None
        if field.is_repeated:
            return lambda items: [*map(_plain, items)]
        return Timestamp.ToJsonString if field.message_type.name == "Timestamp" else _plain

    unset = {field.name: field.default_value for field in message.fields if not field.has_presence}
    readers = {field: (nulls.rest_name(field), reader(field)) for field in message.fields}
    return unset | dict.fromkeys(nulls.twins(message)), readers
