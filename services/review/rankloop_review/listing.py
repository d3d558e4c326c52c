"""What the lists of events and of pairs share: searching by `q`, and a page with its count."""

from collections.abc import Sequence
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

from rankloop_common.paging import Page
from rankloop_common.shapes import text
from rankloop_common.text import fold
from rankloop_review.tables import Query, Record

SearchText = Annotated[str, text(32_768, blank=True)]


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
    total: Query
    """Reads their number from a counter."""

    def page(
        self, tx: Connection, page: Page, filters: Sequence[ColumnElement[bool]]
    ) -> tuple[Sequence[Record], str | None, int]:
        """The page's rows, the next cursor, and how many match. `tx` is a snapshot."""
        below = page.below(self.name)
        if filters:
            # One pass gives both. With a LIMIT in sight the planner would walk the whole list in
            # order, in the hope of early matches, and not use the search index.
            keys = self.rows.with_only_columns(self.key.label("key")).where(*filters)
            matches = keys.cte("matches").prefix_with("MATERIALIZED")
            newest = _newest(select(matches.c.key), matches.c.key, below, page)
            both = select(func.count(), func.array(newest.scalar_subquery())).select_from(matches)
            total, found = tx.execute(both).one()
            query = self.rows.where(self.key.in_(found)).order_by(self.key.desc())
        else:
            total = tx.scalar(self.total) or 0
            query = _newest(self.rows, self.key, below, page)
        rows = tx.execute(query).all()
        return *page.cut(self.name, rows, lambda row: getattr(row, self.key.name)), total


def _newest(query: Query, key: ColumnElement[int], below: int, page: Page) -> Query:
    return query.where(key < literal(below, BigInteger)).order_by(key.desc()).limit(page.limit + 1)
