"""Runs the review service: `python -m rankloop_review`."""

from functools import partial
from pathlib import Path

from rankloop_common.database import Database
from rankloop_common.logs import log_as_json
from rankloop_common.serving import Chore, serve
from rankloop_common.settings import ServiceSettings
from rankloop_review.api import SERVICES
from rankloop_review.feed.follower import Follower
from rankloop_review.feed.peer import Feed
from rankloop_review.feed.purge import purge_deleted


class Settings(ServiceSettings):
    ingest_address: str
    """Where ingest serves gRPC."""


def main() -> None:
    log_as_json("review")
    settings = Settings.load()
    db = Database.of_service(
        settings,
        Path(__file__).with_name("migrations"),
        # One import can multiply a table's size, and datasets differ widely, so neither a cached
        # plan nor the statistics can be trusted. Every statement here has an index to use.
        plan_cache_mode="force_custom_plan",
        enable_seqscan="off",
    )
    feed = Feed(settings.ingest_address, settings)
    follower = Follower(db, feed)
    chores = [Chore(2, follower.follow_all), Chore(5, partial(purge_deleted, db, feed))]
    services = [service(db, feed, follower) for service in SERVICES]
    serve("review", settings, db, services, feed.authorize, chores)


if __name__ == "__main__":
    main()
