"""Runs the review service: `python -m rankloop_review`."""

from pathlib import Path

from rankloop_common import serving
from rankloop_common.database import Database
from rankloop_common.ingest_peer import IngestPeer
from rankloop_common.logs import log_as_json
from rankloop_common.settings import ServiceSettings
from rankloop_review.api import SERVICES


class Settings(ServiceSettings):
    ingest_address: str
    """Where ingest serves gRPC."""


def main() -> None:
    log_as_json("review")
    settings = Settings.load()
    db = Database(settings.database_url.get_secret_value(), settings.database_connections)
    db.migrate(Path(__file__).with_name("migrations"))
    ingest = IngestPeer(settings.ingest_address, settings.service_token.get_secret_value())
    serving.serve("review", settings, db, [service() for service in SERVICES], ingest.authorize)


if __name__ == "__main__":
    main()
