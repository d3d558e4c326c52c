"""What a reported event must look like."""

import re
from typing import Annotated, NotRequired
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field
from typing_extensions import TypedDict

from rankloop_common.shapes import (
    MAX_EVENTS_PER_BATCH,
    MAX_RESULTS_PER_EVENT,
    WHOLE,
    EventId,
    Instant,
    Omittable,
    QueryText,
    ResultText,
    Shape,
    text,
    wrong,
)

# A backslash is out because browsers read it as a slash, and so would see another host.
_PLAIN_HTTPS = re.compile(r"(?i:https)://[^/?#@\\\s\x00-\x1f\x7f]+(/[^?#\x00-\x1f\x7f]*)?")


def _plain_https(uri: str) -> str:
    try:
        if len(uri.encode()) <= 2048 and _PLAIN_HTTPS.fullmatch(uri):
            parts = urlsplit(uri)
            if parts.hostname and parts.port != 0:
                return uri
    except ValueError:
        pass
    rule = "an https address of at most 2048 bytes, without user info, query or fragment"
    raise wrong("url_parsing", f"Input should be {rule}")


def _no_scheme(target: str) -> str:
    if "://" in target:
        raise wrong("string_pattern_mismatch", "String should not hold '://'")
    return target


SearchTarget = Annotated[
    str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._:/-]{0,255}$"), AfterValidator(_no_scheme)
]


# A batch has up to 1,000 results. Dicts cost less than models, and protobuf takes them as they are.
class ResultMetadata(TypedDict, total=False):
    score: float
    external_id: Annotated[str, text(128, blank=True)]
    title: Annotated[str, text(512, blank=True)]
    source_uri: Annotated[str, AfterValidator(_plain_https)]


class Result(TypedDict):
    rank: Annotated[int, WHOLE]
    text: ResultText
    metadata: NotRequired[ResultMetadata]


class EventMetadata(Shape):
    occurred_at: Omittable[Instant] = None
    model_revision: Omittable[Annotated[int, Field(ge=1), WHOLE]] = None
    search_target: Omittable[SearchTarget] = None


class Event(Shape):
    event_id: EventId
    model: Annotated[str, Field(min_length=1)]
    query: QueryText
    results: Annotated[list[Result], Field(min_length=1, max_length=MAX_RESULTS_PER_EVENT)]
    metadata: Omittable[EventMetadata] = None


class Batch(Shape):
    events: Annotated[list[Event], Field(min_length=1, max_length=MAX_EVENTS_PER_BATCH)]
