"""One page of a small list: projects, datasets, models or keys."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Select, func, select

from rankloop_common.database import Database
from rankloop_common.paging import Page


class Listed(NamedTuple):
    rows: Sequence[Any]
    next_cursor: str | None
    total_count: int


def list_page(db: Database, matching: Select[*tuple[Any, ...]], page: Page, scope: str) -> Listed:
    """Pages through `matching` by its column `id`, newest first."""
    rows = matching.subquery()
    wanted = select(rows).where(rows.c.id < min(page.below(scope), 2**31 - 1))
    with db.snapshot() as tx:
        found = tx.execute(wanted.order_by(rows.c.id.desc()).limit(page.limit + 1)).all()
        total = tx.execute(select(func.count()).select_from(rows)).scalar_one()
    return Listed(*page.cut(scope, found, lambda row: row.id), total)
