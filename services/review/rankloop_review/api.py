"""The handlers of review's RPCs, a class for each proto service."""

from rankloop_review.events.api import ErasureService, ReviewService, SettingsService, StateService
from rankloop_review.exports.api import ExportService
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
