"""The settings that every service has, read from `RANKLOOP_*` variables."""

import os
import sys
from typing import Annotated, Self

from pydantic import Field, FilePath, SecretStr, ValidationError, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    """A setting may also be a file, named like its variable, in `RANKLOOP_SECRETS_DIR`."""

    model_config = SettingsConfigDict(env_prefix="RANKLOOP_", env_ignore_empty=True)

    @classmethod
    def load(cls) -> Self:
        """Exits with one line that names the variables at fault."""
        try:
            return cls(_secrets_dir=os.environ.get("RANKLOOP_SECRETS_DIR"))
        except ValidationError as error:
            faults = [
                f"RANKLOOP_{'__'.join(map(str, each['loc'])).upper() or '*'}: {each['msg']}"
                for each in error.errors()
            ]
            sys.exit("; ".join(faults))


class TransportSettings(Settings):
    """With the three `peer_*` files, the parts prove themselves to each other by TLS.

    A service's certificate must hold its name (`ingest`, `review` or `ranking`) as a DNS name,
    whatever its address is.
    """

    peer_ca_file: FilePath | None = None
    peer_cert_file: FilePath | None = None
    peer_key_file: FilePath | None = None
    allow_plaintext: bool = False
    """Lets a part listen beyond loopback without TLS, where the network itself is private."""

    @model_validator(mode="after")
    def _all_or_none(self) -> Self:
        if len({bool(self.peer_ca_file), bool(self.peer_cert_file), bool(self.peer_key_file)}) > 1:
            names = "RANKLOOP_PEER_CA_FILE, RANKLOOP_PEER_CERT_FILE and RANKLOOP_PEER_KEY_FILE"
            raise ValueError(f"set all of {names}, or none")
        return self


class DatabaseSettings(Settings):
    database_url: SecretStr
    """This service's own database, as `postgresql://...`."""


class ServiceSettings(DatabaseSettings, TransportSettings):
    """An address is `host:port` or `unix:/path`."""

    service_token: Annotated[SecretStr, Field(min_length=16)]
    """The secret that the services show each other."""
    listen: str
    """The address to serve gRPC on."""
    metrics_listen: str | None = None
    """The `host:port` to serve Prometheus metrics on."""
    threads: Annotated[int, Field(ge=2)] = 256
    """How many calls are under way at once. One project may have three quarters of them."""
    calls_per_project: Annotated[int, Field(ge=1)] = 8
    """How many of one project's calls run at once. Its others wait for their turn."""
    database_connections: Annotated[int, Field(ge=2)] = 16
