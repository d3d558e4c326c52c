"""The gateway's settings."""

from typing import Self

from pydantic import FilePath, PositiveInt, model_validator

from rankloop_common.settings import TransportSettings


class GatewaySettings(TransportSettings):
    """An address is `host:port` or `unix:/path`. A service may have several, joined by commas."""

    listen: str = "127.0.0.1:8080"
    ingest_address: str
    review_address: str
    ranking_address: str
    tls_cert_file: FilePath | None = None
    """The certificate chain that clients are shown, in PEM."""
    tls_key_file: FilePath | None = None
    gateway_memory_mb: PositiveInt = 768
    """Near this, Envoy drops the largest unfinished requests and refuses new ones."""
    metrics_listen: str | None = None
    """The `host:port` on which Envoy's own metrics are served, at `/stats/prometheus`."""

    @model_validator(mode="after")
    def _both_or_neither(self) -> Self:
        if bool(self.tls_cert_file) != bool(self.tls_key_file):
            raise ValueError(
                "set both RANKLOOP_TLS_CERT_FILE and RANKLOOP_TLS_KEY_FILE, or neither"
            )
        return self

    def addresses(self, part: str) -> list[str]:
        return [address.strip() for address in getattr(self, f"{part}_address").split(",")]
