"""What ingest's handlers work with."""

from collections.abc import Mapping
from dataclasses import dataclass

from rankloop_common.database import Database
from rankloop_ingest.access.rules import Gatekeeper
from rankloop_ingest.events.states import ReviewPeer
from rankloop_ingest.events.store import EventStore


@dataclass
class Backend:
    """Each class of handlers derives from it."""

    db: Database
    gatekeeper: Gatekeeper
    events: EventStore
    review: ReviewPeer
    default_limits: Mapping[str, int]
