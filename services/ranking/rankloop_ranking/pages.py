"""Google's page tokens, and the limit on the size of a reply."""

from collections.abc import Iterable
from typing import Any

from google.protobuf.message import Message

from rankloop_common.errors import InvalidArgument, InvalidCursor
from rankloop_common.paging import seal, unseal
from rankloop_ranking.json_size import MOST_GROWTH, json_size

MAX_PAGE_SIZE = 1000
MAX_REPLY_BYTES = 32 << 20
_FRAMING_BYTES = 8
_ENVELOPE_BYTES = 128 << 10


class Pager:
    """Reads a request's `page_size` and `page_token`. A token works only for an equal request
    about the same owner, which is a project's or a collection's random id."""

    def __init__(self, request: Any, owner: str, default_size: int = 100) -> None:
        if request.page_size < 0:
            raise InvalidArgument("page_size: must not be negative.")
        self.size: int = min(request.page_size or default_size, MAX_PAGE_SIZE)
        self._request, self._owner = request, owner
        self.after = self._open(request.page_token) if request.page_token else ""
        """The key that the page before ended at, or empty."""

    def token(self, key: str) -> str:
        return seal(key.encode(), self._listing())

    def _open(self, token: str) -> str:
        try:
            key = unseal(token, self._listing()).decode("latin-1")
        except InvalidCursor:
            key = ""
        if not (key and len(key) <= 128 and key.isascii() and key.isprintable()):
            raise InvalidArgument("page_token: is damaged, or was issued for another request.")
        return key

    def _listing(self) -> bytes:
        rest: Message = type(self._request)()
        rest.CopyFrom(self._request)
        rest.ClearField("page_size")
        rest.ClearField("page_token")
        kind = f"{self._owner} {rest.DESCRIPTOR.name} "
        return kind.encode() + rest.SerializeToString(deterministic=True)


class Room:
    """What is left of one reply, as protobuf or as the JSON of a REST call."""

    def __init__(self, rest: bool) -> None:
        self._rest = rest
        self._bytes = MAX_REPLY_BYTES - _ENVELOPE_BYTES
        self._items = 0
        self._unmeasured: list[Message] = []
        self._unmeasured_bytes = 0

    def takes(self, item: Message) -> bool:
        """Counts an item, and tells whether the reply still fits. The first always does, or no
        page could get past it."""
        self._items += 1
        size = item.ByteSize() + _FRAMING_BYTES
        if not self._rest:
            self._bytes -= size
        else:
            # Measuring JSON is slow, and few replies come near enough to the limit to need it.
            self._unmeasured.append(item)
            self._unmeasured_bytes += size
            if self._unmeasured_bytes * MOST_GROWTH > self._bytes:
                self._bytes -= sum(map(json_size, self._unmeasured))
                self._unmeasured, self._unmeasured_bytes = [], 0
        return self._bytes >= 0 or self._items == 1


def fill_page(pager: Pager, page: Any, items: Iterable[tuple[str, Message]], rest: bool) -> str:
    """Fills a repeated field from pairs of key and message. Returns the next page's token."""
    room, last = Room(rest), ""
    for key, item in items:
        if len(page) == pager.size or not room.takes(item):
            return pager.token(last)
        page.append(item)
        last = key
    return ""


def refuse_filter(request: Any) -> None:
    """Lists of collections, indexes and operations can't be filtered."""
    if request.filter:
        raise InvalidArgument("filter: not supported on this list. Leave it empty.")
