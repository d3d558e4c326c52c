"""The handlers of review's RPCs, a class for each proto service."""

from rankloop_common.database import Database
from rankloop_review.events.api import ErasureService, ReviewService, SettingsService, StateService
from rankloop_review.exports.api import ExportService
from rankloop_review.feed.follower import Follower
from rankloop_review.feed.peer import Feed
from rankloop_review.imports.api import ImportService
from rankloop_review.pairs.api import PairService

SERVICES = (
    ReviewService,
    SettingsService,
    ErasureService,
    StateService,
    PairService,
    ImportService,
    ExportService,
)


def handlers(db: Database, feed: Feed, follower: Follower) -> list[object]:
    return [
        ReviewService(db, feed, follower),
        SettingsService(follower),
        ErasureService(feed, follower),
        StateService(db),
        PairService(db),
        ImportService(db),
        ExportService(db, feed, follower),
    ]
