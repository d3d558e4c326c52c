"""Paging by key, with cursors that work only for the list that issued them."""

import base64
import hashlib
from collections.abc import Callable, Sequence
from typing import Annotated, TypeVar

from pydantic import Field

from rankloop_common.errors import InvalidCursor
from rankloop_common.shapes import Shape

Row = TypeVar("Row")

_CHECK_BYTES = 12
_KEY_BYTES = 8
_ABOVE_ALL = 2**63 - 1


def seal(key: bytes, listing: bytes) -> str:
    """A cursor that holds `key` and a hash of all that chose the list."""
    check = hashlib.sha256(hashlib.sha256(listing).digest() + key).digest()[:_CHECK_BYTES]
    return base64.urlsafe_b64encode(check + key).decode().rstrip("=")


def unseal(cursor: str, listing: bytes) -> bytes:
    try:
        key = base64.urlsafe_b64decode(cursor + "==")[_CHECK_BYTES:]
    except ValueError:
        raise InvalidCursor from None
    if seal(key, listing) != cursor:
        raise InvalidCursor
    return key


class Page(Shape):
    """A request for a page, newest first. A subclass's fields are the list's filters.

    `scope` names the list and its owner, such as `f"pairs {dataset_uid}"`.
    """

    limit: Annotated[int, Field(ge=1, le=100)] = 50
    cursor: str = ""

    def below(self, scope: str) -> int:
        """The page holds the rows whose key is less than this."""
        if not self.cursor:
            return _ABOVE_ALL
        key = unseal(self.cursor, self._listing(scope))
        return min(int.from_bytes(key[:_KEY_BYTES]), _ABOVE_ALL)

    def cut(
        self, scope: str, rows: Sequence[Row], key: Callable[[Row], int]
    ) -> tuple[Sequence[Row], str | None]:
        """The page and its next cursor, from up to `limit + 1` rows."""
        if len(rows) <= self.limit:
            return rows, None
        last = key(rows[self.limit - 1]).to_bytes(_KEY_BYTES)
        return rows[: self.limit], seal(last, self._listing(scope))

    def _listing(self, scope: str) -> bytes:
        filters = [value for name, value in self if name not in Page.model_fields]
        return ascii([scope, filters]).encode()
