"""The gateway's settings."""

from rankloop_common.settings import Settings


class GatewaySettings(Settings):
    """An address is `host:port` or `unix:/path`. A service may have several, joined by commas."""

    listen: str = "127.0.0.1:8080"
    ingest_address: str
    review_address: str
    ranking_address: str

    def addresses(self, part: str) -> list[str]:
        return [address.strip() for address in getattr(self, f"{part}_address").split(",")]
