"""Counts ranking units, exactly, in periods of 30 days that each start with a use."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from sqlalchemy import Connection, func, insert, select, text

from rankloop_common.database import Database
from rankloop_ranking import metrics
from rankloop_ranking.projects import store
from rankloop_ranking.tables import days, periods

PERIOD = timedelta(days=30)
LIGHT_RECORD_BYTES = 2048
WEIGHT_OF_A_UNIT = 100
MAX_PERIODS_SHOWN = 120

_ADD = text("""
    WITH period AS (
        UPDATE periods SET used_units = used_units + :units, free_units = :free, price = :price
        WHERE project_uid = :project AND start > now() - :period
        RETURNING project_uid
    )
    INSERT INTO days SELECT project_uid, current_date, :units FROM period
    ON CONFLICT (project_uid, day) DO UPDATE SET used_units = days.used_units + :units
""")


def cost(record_sizes: Iterable[int]) -> int:
    """The units of a call, from the bytes of each record's title and content together."""
    weight = sum(1 if size <= LIGHT_RECORD_BYTES else 2 for size in record_sizes)
    return -(-weight // WEIGHT_OF_A_UNIT)


@dataclass(frozen=True)
class Period:
    start: datetime | None
    used_units: int
    free_units: int
    price: float

    @property
    def overage_units(self) -> int:
        return max(self.used_units - self.free_units, 0)

    @property
    def overage_cost(self) -> float:
        return self.overage_units * self.price / 1000


@dataclass(frozen=True)
class Meter:
    db: Database
    free_units: int
    price: float

    def charge(self, project: str, units: int) -> None:
        self._add(project, units)
        metrics.UNITS.inc(units)

    def _add(self, project: str, units: int) -> None:
        terms = {"free": self.free_units, "price": self.price, "period": PERIOD}
        values = {"project": project, "units": units, **terms}
        with self.db.autocommit() as connection:
            if connection.execute(_ADD, values).rowcount:
                return
        with self.db.begin() as tx:
            store.lock(tx, project)  # So that two first uses start one period.
            if not tx.execute(_ADD, values).rowcount:
                start = func.date_trunc("second", func.now())
                tx.execute(insert(periods).values((project, start, 0, self.free_units, self.price)))
                tx.execute(_ADD, values)

    def present(self, connection: Connection, project: str) -> Period:
        """The running period, on today's terms. Between two periods, nothing is used."""
        running = select(periods.c.start, periods.c.used_units).where(
            periods.c.project_uid == project, periods.c.start > func.now() - PERIOD
        )
        start, used = connection.execute(running).first() or (None, 0)
        return Period(start, used, self.free_units, self.price)


def past_periods(connection: Connection, project: str) -> list[Period]:
    """Newest first, the running one included."""
    rows = connection.execute(
        select(periods.c.start, periods.c.used_units, periods.c.free_units, periods.c.price)
        .where(periods.c.project_uid == project)
        .order_by(periods.c.start.desc())
        .limit(MAX_PERIODS_SHOWN)
    )
    return [Period(*row) for row in rows]


def past_days(connection: Connection, project: str, count: int) -> dict[date, int]:
    """The units of each of the last days, oldest first."""
    today = connection.execute(select(func.current_date())).scalar_one()
    span = [today - timedelta(days=back) for back in reversed(range(count))]
    rows = connection.execute(
        select(days.c.day, days.c.used_units).where(
            days.c.project_uid == project, days.c.day.between(span[0], today)
        )
    )
    return dict.fromkeys(span, 0) | {row.day: row.used_units for row in rows}
