"""What the lists of events and of pairs share: searching by `q`, and a page with its count."""

import heapq
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated

from sqlalchemy import (
    BigInteger,
    Column,
    ColumnElement,
    Connection,
    func,
    literal,
    select,
)

from rankloop_common.calls import Call
from rankloop_common.errors import Cancelled
from rankloop_common.paging import Page
from rankloop_common.shapes import text
from rankloop_common.text import fold
from rankloop_review.tables import Query, Record

SearchText = Annotated[str, text(32_768, blank=True)]
# On repetitive text PostgreSQL's searches take the product of the two lengths, and Python's takes
# their sum. So PostgreSQL is given pieces of at most this many characters.
_PIECE = 32


def searchable(*texts: str) -> str:
    """The form in which `q` is looked for, and that `q` itself takes.

    Folded text has no ASCII capitals. So one can stand for U+0000, which PostgreSQL's `text` can't
    hold, and another can keep a match from running from one text into the next.
    """
    return "Y".join(map(fold, texts)).replace("\0", "Z")


@dataclass(frozen=True)
class Listing:
    """The rows of one list of one dataset, before any filter."""

    name: str
    rows: Query
    key: Column[int]
    searchable: Column[str]
    holds: Callable[[str], ColumnElement[bool]]
    """Whether `searchable` holds a short text."""
    total: Query
    """Reads their number from a counter."""
    call: Call

    def page(
        self, tx: Connection, page: Page, filters: Sequence[ColumnElement[bool]], q: str | None
    ) -> tuple[Sequence[Record], str | None, int]:
        """The page's rows, the next cursor, and how many match. `tx` is a snapshot."""
        below = page.below(self.name)
        if filters or q:
            matches = self._matches(filters, wanted := searchable(q or ""))
            if len(wanted) > _PIECE:
                total, found = self._confirm(tx, matches, wanted, below, page)
            else:
                total, found = _count_and_newest(tx, matches, below, page)
            query = self.rows.where(self.key.in_(found)).order_by(self.key.desc())
        else:
            total = tx.scalar(self.total) or 0
            query = _newest(self.rows, self.key, below, page)
        rows = tx.execute(query).all()
        return *page.cut(self.name, rows, lambda row: getattr(row, self.key.name)), total

    def _matches(self, filters: Sequence[ColumnElement[bool]], wanted: str) -> Query:
        """The keys of the rows that pass the filters, and hold both ends of `wanted`."""
        ends = {wanted[:_PIECE], wanted[-_PIECE:]} - {""}
        return self.rows.with_only_columns(self.key.label("key")).where(
            *filters, *map(self.holds, ends)
        )

    def _confirm(
        self, tx: Connection, matches: Query, wanted: str, below: int, page: Page
    ) -> tuple[int, list[int]]:
        """As `_count_and_newest`, of the matches that hold all of `wanted`."""
        total, newest = 0, list[int]()
        candidates = matches.add_columns(self.searchable)
        with tx.execute(candidates, execution_options={"yield_per": 200}) as result:
            for rows in result.partitions():
                if self.call.gone():  # No one statement lasts long enough to time out.
                    raise Cancelled
                keys = [key for key, held in rows if wanted in held]
                total += len(keys)
                newest += (key for key in keys if key < below)
                newest = heapq.nlargest(page.limit + 1, newest)
        return total, newest


def _count_and_newest(tx: Connection, keys: Query, below: int, page: Page) -> tuple[int, list[int]]:
    # One pass gives both. With a LIMIT in sight the planner would walk the whole list in order, in
    # the hope of early matches, and not use the search index.
    matches = keys.cte("matches").prefix_with("MATERIALIZED")
    newest = _newest(select(matches.c.key), matches.c.key, below, page)
    both = select(func.count(), func.array(newest.scalar_subquery())).select_from(matches)
    total, found = tx.execute(both).one()
    return total, found


def _newest(query: Query, key: ColumnElement[int], below: int, page: Page) -> Query:
    return query.where(key < literal(below, BigInteger)).order_by(key.desc()).limit(page.limit + 1)
