"""The field types from which the strict models of requests are built."""

import re
from datetime import UTC, datetime
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetPydanticSchema,
    PlainValidator,
    WithJsonSchema,
)
from pydantic_core import PydanticCustomError

from rankloop_common.text import is_blank, nfc

T = TypeVar("T")

_RFC_3339 = re.compile(
    r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:[0-5]\d)", re.ASCII | re.IGNORECASE
)
_LEAP_SECOND = re.compile(r"(?<=:\d\d):60")
_EARLIEST, _LATEST = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)


class Shape(BaseModel):
    """What a request must look like, over REST and gRPC alike. Unknown fields are ignored."""

    model_config = ConfigDict(strict=True, allow_inf_nan=False, defer_build=True)
    from_query: ClassVar[bool] = False
    """Set it where a route's REST body is a file, and these fields are its query parameters."""


def wrong(kind: str, message: str) -> PydanticCustomError:
    """What a validator raises. The message must not hold the caller's text."""
    return PydanticCustomError(kind, message)


Omittable = Annotated[T | None, GetPydanticSchema(lambda kind, build: build(kind)["schema"])]
"""A field that may be left out, and is then None, but may not be `null`."""


def text(max_bytes: int, *, blank: bool = False) -> AfterValidator:
    """Puts text in NFC, and holds it to `max_bytes` of UTF-8."""

    def check(value: str) -> str:
        size = len(value)
        # NFC joins at most four characters into one, so a longer text can be refused unread.
        if size <= 4 * max_bytes and not value.isascii():
            value = nfc(value)
            try:
                size = len(value.encode())
            except UnicodeEncodeError:
                raise wrong("string_unicode", "Text should be valid Unicode") from None
        if size > max_bytes:
            raise wrong("string_too_long", f"Text should have at most {max_bytes} bytes")
        if not blank and is_blank(value):
            raise wrong("string_blank", "Text should not be blank")
        return value

    return AfterValidator(check)


def _whole(value: Any) -> Any:
    return int(value) if type(value) is float and value.is_integer() else value


WHOLE = BeforeValidator(_whole)
"""Lets `1.0` stand for the integer 1. It goes after the bounds, or the schema loses them."""


def _instant(value: Any) -> datetime:
    try:
        if isinstance(value, str) and _RFC_3339.fullmatch(value):
            # `datetime` has no leap second, and no room beyond the years 1 to 9999 in UTC.
            moment = datetime.fromisoformat(_LEAP_SECOND.sub(":59", value.upper()))
            return min(max(moment, _EARLIEST), _LATEST).astimezone(UTC)
    except ValueError:
        pass
    raise wrong("datetime_parsing", "Input should be an RFC 3339 time with an offset")


Instant = Annotated[
    datetime, PlainValidator(_instant), WithJsonSchema({"type": "string", "format": "date-time"})
]
QueryText = Annotated[str, text(8192)]
ResultText = Annotated[str, text(32_768)]
EVENT_ID = r"^[A-Za-z0-9][A-Za-z0-9._:-]{0,127}$"
EventId = Annotated[str, Field(pattern=EVENT_ID)]
Revision = Annotated[int, Field(ge=1, le=2**53), WHOLE]

MAX_RESULTS_PER_EVENT = 20
MAX_EVENTS_PER_BATCH = 50


def path_number(segment: str) -> int:
    """The id in a path, or 0, which nothing has, if the segment is not one."""
    fits = re.fullmatch(r"[1-9][0-9]{0,9}", segment) and int(segment) < 2**31
    return int(segment) if fits else 0
