"""The handlers for a project's ranking settings and units."""

from typing import Annotated

from pydantic import Field

from rankloop.ranking.v1 import settings_pb2 as pb
from rankloop_common.calls import Call
from rankloop_common.shapes import Omittable, Shape
from rankloop_ranking.backend import Service
from rankloop_ranking.projects import store, units
from rankloop_ranking.shapes import Language


class SettingsChange(Shape):
    enabled: Omittable[bool] = None
    language: Omittable[Language] = None


class UsageSpan(Shape):
    days: Annotated[int, Field(ge=1, le=366)] = 30


class RankingSettingsService(Service):
    def GetRankingSettings(
        self, request: pb.GetRankingSettingsRequest, call: Call
    ) -> pb.RankingSettings:
        uid = call.access.project_uid
        with self.backend.db.autocommit() as connection:
            project = store.read(connection, uid)
            return _settings(project, self.backend.meter.present(connection, uid))

    def UpdateRankingSettings(
        self, request: pb.UpdateRankingSettingsRequest, call: Call, change: SettingsChange
    ) -> pb.RankingSettings:
        uid = call.access.project_uid
        with self.backend.db.begin() as tx:
            project = store.lock(tx, uid, **change.model_dump(exclude_unset=True))
            return _settings(project, self.backend.meter.present(tx, uid))

    def GetRankingUsage(
        self, request: pb.GetRankingUsageRequest, call: Call, span: UsageSpan
    ) -> pb.RankingUsage:
        with self.backend.db.snapshot() as connection:
            days = units.past_days(connection, call.access.project_uid, span.days)
            periods = units.past_periods(connection, call.access.project_uid)
        return pb.RankingUsage(
            object="ranking_usage",
            days=[pb.UsageDay(date=day.isoformat(), used_units=n) for day, n in days.items()],
            periods=map(_period, periods),
        )


def _settings(project: store.Project, period: units.Period) -> pb.RankingSettings:
    return pb.RankingSettings(
        object="ranking_settings",
        enabled=project.enabled,
        language=project.language,
        usage=_period(period),
    )


def _period(period: units.Period) -> pb.UsagePeriod:
    message = pb.UsagePeriod(
        free_units=period.free_units,
        used_units=period.used_units,
        overage_units=period.overage_units,
        overage_cost=period.overage_cost,
    )
    if period.start:
        message.period_start.FromDatetime(period.start)
        message.period_end.FromDatetime(period.start + units.PERIOD)
    return message
