"""What review's handlers work with."""

from dataclasses import dataclass

from rankloop_common.database import Database
from rankloop_review.feed.follower import Follower
from rankloop_review.feed.peer import Feed


@dataclass
class Backend:
    """Each class of handlers derives from it."""

    db: Database
    feed: Feed
    follower: Follower
