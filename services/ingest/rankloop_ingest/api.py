"""Ingest's handler classes."""

from rankloop_ingest.access.api import AccessService
from rankloop_ingest.accounts.api import AccountService, KeyService, SessionService
from rankloop_ingest.events.api import EventService
from rankloop_ingest.feed.api import FeedService
from rankloop_ingest.projects.api import DatasetService, ModelService, ProjectService

SERVICES = (
    AccessService,
    AccountService,
    DatasetService,
    EventService,
    FeedService,
    KeyService,
    ModelService,
    ProjectService,
    SessionService,
)
