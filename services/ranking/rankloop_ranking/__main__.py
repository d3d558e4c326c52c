"""Runs the ranking service."""

from rankloop_common import serving
from rankloop_common.database import Database
from rankloop_common.ingest_peer import IngestPeer
from rankloop_common.logs import log_as_json
from rankloop_common.settings import ServiceSettings
from rankloop_ranking.api import SERVICES


class Settings(ServiceSettings):
    ingest_address: str


log_as_json("ranking")
settings = Settings.load()
db = Database(settings.database_url.get_secret_value())
ingest = IngestPeer(settings.ingest_address, settings.service_token.get_secret_value())
serving.serve("ranking", settings, db, [kind() for kind in SERVICES], ingest.authorize)
